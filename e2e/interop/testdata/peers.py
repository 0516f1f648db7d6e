"""Has pandas, pyarrow, DuckDB or Spark write and read tables. exchange_test.go describes the jobs.

Usage: peers.py JOBS RESULTS. A peer has its default settings but for a job's options, and is told the columns'
types only where the format has none.
"""

import datetime
import decimal
import functools
import glob
import json
import os
import sys
import warnings

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.json
import pyarrow.parquet as pq

LEAVES = {
    "time": pa.timestamp("us", "UTC"),
    "naive": pa.timestamp("us"),
    "nanos": pa.timestamp("ns"),
    "date": pa.date32(),
    "duration": pa.duration("us"),
    "money": pa.decimal128(18, 2),
    "wide": pa.decimal128(38, 10),
}


def arrow_type(t):
    kind, parts = t["Kind"], [pa.field(p["Name"], arrow_type(p)) for p in t["Parts"] or []]
    if kind == "list":
        return pa.list_(parts[0].type)
    if kind == "map":
        return pa.map_(parts[0].type, parts[1].type)
    if kind == "struct":
        return pa.struct(parts)
    return LEAVES.get(kind) or pa.type_for_alias(kind)


def value_of(cell, t):
    if cell is None:
        return None
    if pa.types.is_list(t):
        return [value_of(c, t.value_type) for c in cell]
    if pa.types.is_map(t):
        return {value_of(k, t.key_type): value_of(c, t.item_type) for k, c in cell.items()}
    if pa.types.is_struct(t):
        return {f.name: value_of(cell[f.name], f.type) for f in t}
    if pa.types.is_binary(t):
        return bytes.fromhex(cell)
    if pa.types.is_duration(t):
        return datetime.timedelta(microseconds=int(cell) // 1000)
    if pa.types.is_timestamp(t):
        cell = (cell if t.unit == "ns" else cell[:-3]) + ("Z" if t.tz else "")
    return pa.scalar(cell).cast(t).as_py()


def cell_of(v, t):
    """The reverse of value_of. A value of another type than its column's gives a cell that equals no other."""
    if v is None or v is pd.NA or v is pd.NaT:
        return None
    if hasattr(v, "tolist"):
        v = v.tolist()
    match v:
        case list() if pa.types.is_list(t):
            return [cell_of(e, t.value_type) for e in v]
        case list() | dict() if pa.types.is_map(t):
            return {cell_of(k, t.key_type): cell_of(e, t.item_type) for k, e in dict(v).items()}
        case dict() if pa.types.is_struct(t) and set(v) == {f.name for f in t}:
            return {f.name: cell_of(v[f.name], f.type) for f in t}
        case bool():
            if pa.types.is_boolean(t):
                return str(v).lower()
        case int() if pa.types.is_integer(t) or pa.types.is_duration(t):  # Wick stores a duration as nanoseconds
            return str(v)
        case float() if pa.types.is_floating(t):
            return "%.16e" % v
        case str() if pa.types.is_string(t):
            return v
        case bytes() | bytearray() if pa.types.is_binary(t):
            return v.hex()
        case decimal.Decimal() if pa.types.is_decimal(t) or t == pa.uint64():  # Spark has no such integer
            return format(v, "f")
        case datetime.datetime():
            if pa.types.is_timestamp(t) and (v.tzinfo is None) == (t.tz is None) and not v.utcoffset():
                return "%s.%09d" % (v.isoformat()[:19], v.microsecond * 1000 + getattr(v, "nanosecond", 0))
        case datetime.date() if pa.types.is_date(t):
            return v.isoformat()
        case datetime.timedelta() if pa.types.is_duration(t):
            return str(v // datetime.timedelta(microseconds=1) * 1000)
        case pa.MonthDayNano(months=0) if pa.types.is_duration(t):
            return str(v.days * 86400 * 10**9 + v.nanoseconds)
    return f"unexpected {v!r}"


class Job:
    def __init__(self, spec):
        self.format, self.codec, self.path, self.keys = spec["Format"], spec["Codec"], spec["Path"], spec["Keys"] or []
        self.options = spec["Options"] or {}
        self.schema = pa.schema(arrow_type(spec["Type"]))
        self.rows = [{f.name: value_of(row[f.name], f.type) for f in self.schema} for row in spec["Rows"] or []]

    def table(self):
        return pa.Table.from_pylist(self.rows, self.schema)

    def parts(self):
        return sorted(glob.glob(self.path + "/**/part-*", recursive=True))

    def file(self):
        """The name from which a peer chooses a text file's compression."""
        os.makedirs(self.path)
        suffix = "." + self.codec if self.codec and self.format != "parquet" else ""
        return f"{self.path}/table.{self.format}{suffix}"

    def folders(self):
        return ds.partitioning(pa.schema([self.schema.field(key) for key in self.keys]), flavor="hive")

    def compression(self):
        return {"compression": self.codec} if self.codec else {}


class Pandas:
    def column(self, job, field):
        values, t = [row[field.name] for row in job.rows], field.type
        if t in (pa.int64(), pa.uint64()):  # smaller integers become floats beside a null, as they do by default
            return pd.Series(values, dtype=pd.ArrowDtype(t)).astype(str(t).title().replace("Ui", "UI"))
        if pa.types.is_nested(t):
            return pd.Series(values, dtype=pd.ArrowDtype(t) if job.format == "parquet" else object)
        return pa.array(values, t).to_pandas()

    def write(self, job):
        frame = pd.DataFrame({f.name: self.column(job, f) for f in job.schema})
        if job.keys:
            frame.to_parquet(job.path, partition_cols=job.keys)
        elif job.format == "parquet":
            frame.to_parquet(job.file(), **job.compression())
        else:
            getattr(frame, "to_" + job.format)(job.file(), **job.options)

    def read(self, job):
        if job.format == "parquet":
            frame = pd.read_parquet(job.path, partitioning=job.folders(), **job.options)
            return rows_of(pa.Table.from_pandas(frame), job)
        if job.format == "csv":
            frames = [pd.read_csv(part, dtype=str, **job.options) for part in job.parts()]
        else:
            frames = [pd.read_json(part, **job.options) for part in job.parts()]
        return [row for frame in frames for row in zip(*(self.typed(frame[f.name], f.type) for f in job.schema))]

    def typed(self, column, t):
        if pa.types.is_duration(t):
            return pd.to_timedelta(column)
        if pa.types.is_temporal(t):
            times = pd.to_datetime(column, format="ISO8601", utc=True)
            return times.dt.date if pa.types.is_date(t) else times.dt.tz_convert(t.tz)
        if pa.types.is_nested(t):
            return pa.array(column.astype(object).where(column.notna(), None), t).to_pylist()
        return pa.array(column, from_pandas=True).cast(t, safe=t != pa.float32()).to_pylist()


def rows_of(table, job):
    return list(zip(*(table[name].to_pylist() for name in job.schema.names)))


class PyArrow:
    def write(self, job):
        if job.keys:
            ds.write_dataset(job.table(), job.path, format=job.format, partitioning=job.keys, partitioning_flavor="hive")
        elif job.format == "parquet":
            pq.write_table(job.table(), job.file(), **job.compression(), **job.options)
        else:
            with pa.output_stream(job.file()) as out:
                pa.csv.write_csv(job.table(), out)

    def read(self, job):
        if job.format == "parquet":
            return rows_of(ds.dataset(job.path, partitioning=job.folders()).to_table(), job)
        stored = pa.schema([f if f.name in job.keys and job.format == "csv" else f.with_type(self.parsed_as(f.type)) for f in job.schema])
        parse, convert = pa.csv.ParseOptions(newlines_in_values=True), pa.csv.ConvertOptions(column_types=stored, **job.options)
        # A dataset does not know the suffix .zst, and cannot have a date both in JSON and in a folder's name.
        if job.format == "json":
            tables = [pa.json.read_json(part, parse_options=pa.json.ParseOptions(stored, unexpected_field_behavior="ignore")) for part in job.parts()]
        elif job.keys:
            tables = [ds.dataset(job.path, stored, ds.CsvFileFormat(parse, convert_options=convert), partitioning=job.folders()).to_table()]
        else:
            tables = [pa.csv.read_csv(part, parse_options=parse, convert_options=convert) for part in job.parts()]
        wanted = pa.schema([f.with_type(pa.int64()) if pa.types.is_duration(f.type) else f for f in job.schema])
        return rows_of(pa.concat_tables(tables).select(wanted.names).cast(wanted), job)

    def parsed_as(self, t):
        """Wick writes every time with a zone, and JSON has a duration as nanoseconds."""
        if pa.types.is_duration(t):
            return pa.int64()
        return pa.timestamp(getattr(t, "unit", "us"), "UTC") if pa.types.is_temporal(t) else t


class DuckDB:
    def __init__(self):
        import duckdb

        self.db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1})

    def write(self, job):
        self.db.register("source", job.table())
        options = [f"FORMAT {job.format}"] + [f"{name} {value}" for name, value in job.options.items()]
        if job.codec and job.format == "parquet":
            options.append(f"COMPRESSION {job.codec}")
        if job.keys:
            options.append("PARTITION_BY (%s)" % ", ".join(job.keys))
        self.db.execute(f"COPY source TO ? ({', '.join(options)})", [job.path if job.keys else job.file()])

    def read(self, job):
        source = self.db.from_arrow(job.table())
        types = {name: str(t) for name, t in zip(source.columns, source.types)}
        options = dict(job.options)
        if job.format != "parquet":
            options["types" if job.format == "csv" else "columns"] = {name: t for name, t in types.items() if name not in job.keys}
        if job.keys:
            options["hive_types"] = {key: types[key] for key in job.keys}
        named = "".join(f", {name} = ?" for name in options)
        return rows_of(self.db.execute(f"FROM read_{job.format}(?{named})", [job.parts(), *options.values()]).to_arrow_table(), job)


class Spark:
    def __init__(self):
        from pyspark.sql import SparkSession

        settings = {
            "spark.master": "local[1]",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.legacy.parquet.nanosAsLong": "true",  # or it refuses a file that has such a column
            # These save time, and change no file.
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
            "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000",
        }
        self.session = SparkSession.builder.config(map=settings).getOrCreate()

    def schema(self, job):
        from pyspark.sql.pandas.types import from_arrow_schema

        return from_arrow_schema(job.schema, prefer_timestamp_ntz=True)

    def write(self, job):
        settings = {name: value for name, value in job.options.items() if name.startswith("spark.")}
        for name, value in settings.items():
            self.session.conf.set(name, value)
        try:
            frame = self.session.createDataFrame(job.table(), self.schema(job))
            frame.write.save(job.path, job.format, partitionBy=job.keys, **job.compression(), **job.options)
        finally:
            for name in settings:
                self.session.conf.unset(name)

    def read(self, job):
        reader = self.session.read.format(job.format).options(mode="FAILFAST", **job.options)
        if job.format == "parquet":
            return rows_of(reader.load(job.path).select(job.schema.names).toArrow(), job)
        types = {f.name: f.dataType.simpleString() for f in self.schema(job)}
        names = self.header(job) if job.format == "csv" else types  # in CSV it goes by the columns' order
        # Wick writes every time with a zone.
        reader.schema(", ".join(f"`{name}` {types.get(name, 'string').replace('_ntz', '')}" for name in names))
        frame = reader.load(job.path)
        return rows_of(frame.select([frame[name].cast(t) for name, t in types.items()]).toArrow(), job)

    def header(self, job):
        return pa.input_stream(job.parts()[0]).read().split(b"\n")[0].decode().split(",")


@functools.cache
def peer(name):
    return {"pandas": Pandas, "pyarrow": PyArrow, "duckdb": DuckDB, "spark": Spark}[name]()


def run(spec):
    try:
        job = Job(spec)
        if spec["Writes"]:
            peer(spec["Peer"]).write(job)
            return {}
        return {"Rows": [{f.name: cell_of(v, f.type) for f, v in zip(job.schema, row)} for row in peer(spec["Peer"]).read(job)]}
    except Exception as error:
        lines = [line for line in f"{type(error).__name__}: {error}".splitlines() if not line.startswith("\t")]  # not Java's stacks
        return {"Error": "\n".join(lines)[:2000]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with open(sys.argv[1]) as jobs, open(sys.argv[2], "w") as results:
        json.dump([run(spec) for spec in json.load(jobs)], results)
