"""Runs the steps on standard input with delta-rs, and prints their results. See delta-rs.ts."""

import datetime
import decimal
import json
import math
import os
import sys

from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake

request = json.load(sys.stdin)


def plain(value):
    """JSON that loses nothing. An integer or a double that JSON would blur is wrapped."""
    if isinstance(value, bool) or value is None or isinstance(value, str):
        return value
    if isinstance(value, int):
        return {"$bigint": str(value)}
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$number": json.dumps(value)}
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    return [plain(item) for item in value]


def query(sql, step):
    builder = QueryBuilder()
    for name, folder in request["tables"].items():
        is_chosen = name == step["table"]
        if is_chosen or name in sql:
            table = DeltaTable(folder, version=step.get("version") if is_chosen else None)
            builder.register(name, table)
            if is_chosen:
                builder.register("t", table)
    return builder.execute(sql).read_all()


def rows_of(result):
    names = result.column_names
    columns = [result.column(index).to_pylist() for index in range(len(names))]
    return [plain(dict(zip(names, row))) for row in zip(*columns)]


def run(step):
    if "sql" in step:
        return rows_of(query(step["sql"], step))
    folder = request["tables"][step["table"]]
    table = DeltaTable(folder, version=step.get("version"))
    action = step["do"]
    if action == "optimize":
        properties = WriterProperties(compression=step.get("compression", "ZSTD"))
        table.optimize.compact(writer_properties=properties)
    elif action == "checkpoint":
        table.create_checkpoint()
    elif action == "cleanLog":
        table.cleanup_metadata()
    elif action == "vacuum":
        hours = step.get("hours", 0)
        full = step.get("full", False)
        removed = table.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=full)
        return [{"path": path} for path in removed]
    elif action == "delete":
        table.delete(step["where"])
    elif action == "update":
        table.update(step["set"], predicate=step.get("where"))
    elif action == "append":
        write_deltalake(table, query(step["select"], step), mode="append")
    elif action == "restore":
        table.restore(step["to"])
    elif action == "setProperties":
        table.alter.set_table_properties(step["properties"], raise_if_not_exists=False)
    elif action == "addConstraint":
        table.alter.add_constraint({step["name"]: step["check"]})
    elif action == "history":
        return plain(table.history())
    elif action == "describe":
        versions = {app: table.transaction_version(app) for app in step.get("appIds", [])}
        files = sorted(os.path.relpath(uri, folder) for uri in table.file_uris())
        schema = json.loads(table.schema().to_json())
        described = {"version": table.version(), "files": files, "transactions": versions}
        return [{**plain(described), "schema": schema}]
    else:
        raise ValueError(f"No such action: {action}")
    return []


results = []
for step in request["steps"]:
    try:
        results.append(run(step))
    except Exception as error:
        sys.exit(f"delta-rs failed at {json.dumps(step)[:500]}: {error}")
json.dump(results, sys.stdout)
sys.stdout.flush()
# Rust's threads can hang an orderly exit under emulation.
os._exit(0)
