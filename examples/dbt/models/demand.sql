{{ config(materialized='table') }}

SELECT regr_finish(regr_merge(state)) AS fit FROM {{ ref('daily_states') }}
