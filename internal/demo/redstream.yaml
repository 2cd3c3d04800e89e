# A wine shop, which exported its price list every day and then moved to change events.
tables:
  wines:
    key: [name]
    columns: {name: text, country: text, price: numeric}

sources:
  price_list:
    table: wines
    file: {match: "wines_*.csv"}
  shop_db:
    table: wines
    debezium: {topic: shop.public.wines}
