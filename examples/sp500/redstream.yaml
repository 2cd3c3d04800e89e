tables:
  constituents:
    key: [symbol]
    # date_added and founded stay text: they hold such values as "2001?" and "2013 (1888)".
    columns: {cik: bigint}

sources:
  constituents:
    file: {match: "constituents_*.csv"}
    # The names that these columns had before 2023-04-13, and on 2024-12-08.
    rename: {Name: security, Company: security, Sector: gics_sector}
    # Until January 2014 some rows have a field too many or too few.
    max_rejected: 3
