{{ config(materialized='table') }}

SELECT regr_fit(units, struct_pack(price, region)) AS fit FROM {{ ref('sales') }}
