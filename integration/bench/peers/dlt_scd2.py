"""Loads one full extract with dlt's scd2 strategy, by its Arrow and COPY path."""

import sys
from collections.abc import Iterator

import dlt
import pyarrow as pa
from dlt.sources.helpers.transform import add_row_hash_to_table
from pyarrow import csv

TYPES = {
    "id": pa.int64(),
    "amount": pa.decimal128(12, 2),
    "quantity": pa.int32(),
    "score": pa.float64(),
    "is_open": pa.bool_(),
    "since": pa.date32(),
    "updated_at": pa.timestamp("us", tz="UTC"),
}


def read(path: str) -> Iterator[pa.Table]:
    options = csv.ConvertOptions(column_types=TYPES, strings_can_be_null=True)
    yield csv.read_csv(path, convert_options=options)


def main(url: str, path: str) -> None:
    history = dlt.resource(
        read(path),
        name="history",
        write_disposition={"disposition": "merge", "strategy": "scd2", "row_version_column_name": "row_hash"},
    ).add_map(add_row_hash_to_table("row_hash"))
    pipeline = dlt.pipeline("bench", pipelines_dir="pipelines", destination=dlt.destinations.postgres(url), dataset_name="dlt")
    pipeline.run(history, loader_file_format="csv")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
