{% snapshot history %}
{{ config(target_schema='public', unique_key='id', strategy='check', check_cols='all', hard_deletes='invalidate',
          indexes=[{'columns': ['id']}, {'columns': ['dbt_scd_id']}]) }}
select * from public.stage
{% endsnapshot %}
