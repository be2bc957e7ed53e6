"""A row of figures for each round, in a CSV file and for TensorBoard."""

import csv
import io
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog  # type: ignore[import-untyped]
from tensorboard.compat.proto.summary_pb2 import Summary  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

from assembly_suite.errors import InputError
from assembly_suite.reading import decode_text
from assembly_suite.writing import flush_to_disk, write_files, writing_to

LOG_FILE = "progress.csv"

Row = Mapping[str, float]


class Table:
    """The CSV file. It starts by forgetting what a stopped run logged after its checkpoint."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._path, self._columns = folder / LOG_FILE, ["step"]
        self._rewrite([row for row in self._read() if row["step"] <= steps])

    def add(self, row: Row) -> None:
        if row.keys() - self._columns:
            self._rewrite([*self._read(), row])
            return
        with writing_to(self._path), self._path.open("ab") as file:
            file.write(self._lines([row]))
            flush_to_disk(file)

    def _rewrite(self, rows: Sequence[Row]) -> None:
        self._columns = list(dict.fromkeys(["step", *(key for row in rows for key in row)]))
        heading = {name: name for name in self._columns}
        write_files({self._path: self._lines([heading, *rows])}, overwrite=True)

    def _lines(self, rows: Sequence[Mapping[str, object]]) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, self._columns).writerows(rows)
        return text.getvalue().encode()

    def _read(self) -> list[Row]:
        if not self._path.exists():
            return []
        try:
            # A kill may have cut the last line short.
            lines = re.split("[\r\n]+", decode_text(self._path.read_bytes()))[:-1]
            return [
                {key: float(text) for key, text in row.items() if text} | {"step": int(row["step"])}
                for row in csv.DictReader(lines)
            ]
        except (OSError, KeyError, TypeError, ValueError, csv.Error):
            raise InputError(f"{self._path}: is damaged. Move it away, and resume.") from None


class Board:
    """TensorBoard's events. Its own writer has a thread, which a full disk crashes or hangs."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._path = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._write(file_version="brain.Event:2")
        self._write(step=steps + 1, session_log=SessionLog(status=SessionLog.START))  # it forgets

    def add(self, steps: int, figures: Row) -> None:
        values = [Summary.Value(tag=key, simple_value=value) for key, value in figures.items()]
        self._write(step=steps, summary=Summary(value=values))

    def _write(self, **fields: object) -> None:
        with writing_to(self._path):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
