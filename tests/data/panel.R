# Writes panel.csv, a simulated unbalanced panel with singletons, and panel.json, fixest's and sandwich's results for it.
library(fixest); library(sandwich)
set.seed(1)
d <- expand.grid(year = 2001:2009, firm = 1:40)
d <- d[runif(nrow(d)) < 0.6 & (d$firm > 4 | d$year == 2000 + d$firm), ]
d$industry <- paste("industry number", d$firm %% 7)
d$size <- sample(c("large", "medium", "small"), nrow(d), TRUE)
d$x <- round(rnorm(nrow(d)) + sin(d$firm), 3); d$z <- round(rexp(nrow(d)), 3); d$w <- round(runif(nrow(d), 0.2, 3), 2)
d$y <- round(d$x - d$z + cos(d$firm) + d$year %% 3 + rnorm(nrow(d)) * (1 + d$z), 3)
d$t <- sample(nrow(d))
write.csv(d, "panel.csv", row.names = FALSE)

listed <- function(v) paste0("[", paste(v, collapse = ", "), "]")
digits <- function(v) listed(sprintf("%.15g", v))
line <- function(formula, options, table, more = "") sprintf(
    '{"formula": "%s", "options": {%s}, "estimates": %s, "errors": %s, "p_values": %s%s}',
    formula, paste(options, collapse = ", "), digits(table[, 1]), digits(table[, 2]), digits(table[, 4]), more)
lines <- c()
for (right in c("x + z", "x + z | firm", "x * size | firm + year", "x | year + industry + size")) for (weighted in 0:1)
    for (how in list("classical", "hc1", "firm", "year", "industry", c("firm", "year"))) {
        is_kind <- how[1] %in% c("classical", "hc1")
        vcov <- if (is_kind) c(classical = "iid", hc1 = "hetero")[[how]] else reformulate(how)
        m <- feols(as.formula(paste("y ~", right)), d, weights = d$w^weighted, fixef.rm = "none", fixef.tol = 1e-11)
        options <- if (is_kind) sprintf('"se": "%s"', how) else paste('"cluster":', listed(dQuote(how, FALSE)))
        more <- sprintf(', "r2": %.15g, "adj_r2": %.15g', r2(m, "r2"), r2(m, "ar2"))
        if (grepl("|", right, fixed = TRUE)) more <- sprintf('%s, "within_r2": %.15g', more, r2(m, "wr2"))
        table <- coeftable(m, vcov = vcov(m, vcov = vcov, vcov_fix = FALSE, attr = TRUE))
        if (!anyNA(table)) lines <- c(lines, line(paste("y ~", right), c(options, if (weighted) '"weights": "w"'), table, more))
    }
s <- d[order(d$t), ]
for (weighted in 0:1) for (lags in c(0, 4, 30)) {
    m <- lm(y ~ x + size, s, weights = if (weighted) s$w)
    errors <- sqrt(diag(NeweyWest(m, lag = lags, prewhite = FALSE, adjust = TRUE)))
    table <- cbind(coef(m), errors, 0, 2 * pt(-abs(coef(m) / errors), m$df.residual))
    options <- c('"se": "newey_west", "order_by": "t"', paste('"lags":', lags), if (weighted) '"weights": "w"')
    lines <- c(lines, line("y ~ x + size", options, table))
}
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "panel.json")
