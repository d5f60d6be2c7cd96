{{ config(materialized='incremental') }}

SELECT day, regr_state(units, struct_pack(price, region)) AS state
FROM {{ ref('sales') }}
{% if is_incremental() %}
WHERE day > (SELECT max(day) FROM {{ this }})
{% endif %}
GROUP BY day
