"""The catalogue: Parquet files, their manifest, and DuckDB views of them."""
