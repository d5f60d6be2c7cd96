{{ config(materialized='incremental', unique_key='day') }}

SELECT day, regr_state(units, struct_pack(price, region)) AS state
FROM {{ ref('sales') }}
{% if is_incremental() %}
-- The last day is summed again, for its late rows. Those of earlier days need --full-refresh.
WHERE day >= (SELECT max(day) FROM {{ this }})
{% endif %}
GROUP BY day
