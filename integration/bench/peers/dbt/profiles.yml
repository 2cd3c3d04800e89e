bench:
  target: bench
  outputs:
    bench:
      type: postgres
      host: "{{ env_var('PGHOST') }}"
      port: 5432
      user: postgres
      password: ""
      dbname: "{{ env_var('PGDATABASE') }}"
      schema: public
