shop:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: shop.duckdb
      plugins:
        - module: regfuncs.dbt
