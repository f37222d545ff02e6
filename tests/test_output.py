"""An output folder: what may be replaced in it, and what a kill leaves."""

import itertools
import os
import shutil
import sys
from pathlib import Path

import pytest

from tokwright import TokwrightError
from tokwright.build.output import RECORD, OutputFolder

OLD = {"tokenizer.json": b"old", "tokenizer_config.json": b"old config", "changes.json": b"old"}
NEW = {"tokenizer.json": b"new", "tokenizer_config.json": b"new config", "1_Pool/a.json": b"new"}
THEIRS = {"notes.txt": b"mine", "runs/log.txt": b"mine too"}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def seen(folder):
    """What a program that opens the folder's files finds there."""
    names = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    return {name: (folder / name).read_bytes() for name in names if not name.startswith(".tokw")}


def refused(folder, files, match, **options):
    before = seen(folder)
    for step in ("check", "write"):
        with pytest.raises(TokwrightError, match=match):
            getattr(OutputFolder(folder, **options), step)(files)
    assert seen(folder) == before


def test_our_own_files_are_replaced_and_the_users_are_kept(tmp_path):
    OutputFolder(tmp_path).write(OLD)
    put(tmp_path, THEIRS)
    assert OutputFolder(tmp_path).write(NEW) == [tmp_path / name for name in NEW]
    assert seen(tmp_path) == NEW | THEIRS
    assert [path.name for path in tmp_path.glob(".*")] == [RECORD]
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))


def test_a_file_is_bytes_or_json_or_a_function(tmp_path):
    files = {"a": b"1", "b.json": {"é": 1}, "c/d": lambda path: path.write_bytes(b"3")}
    OutputFolder(tmp_path / "x/y").write(files)
    assert seen(tmp_path / "x/y") == {"a": b"1", "b.json": '{\n  "é": 1\n}\n'.encode(), "c/d": b"3"}
    assert list((tmp_path / "x").iterdir()) == [tmp_path / "x/y"]


@pytest.mark.parametrize("name", ["tokenizer.json", "vocab.json", "added_tokens.json"])
def test_another_tokenizer_goes_only_by_force(tmp_path, name):
    put(tmp_path, THEIRS | {name: b"theirs"})
    refused(tmp_path, NEW, f"holds {name}, which tokwright has no record.*--force")
    OutputFolder(tmp_path, force=True).write(NEW)
    assert seen(tmp_path) == NEW | THEIRS


@pytest.mark.parametrize("name", OLD)
def test_a_file_that_changed_is_not_ours(tmp_path, name):
    OutputFolder(tmp_path).write(OLD)
    put(tmp_path, {name: OLD[name].upper()})
    refused(tmp_path, NEW, f"{name} changed after")


@pytest.mark.parametrize("name", ["onnx/model_qint8.onnx", "openvino/openvino_model.bin"])
def test_an_export_of_our_model_keeps_its_tokenizer(tmp_path, name):
    OutputFolder(tmp_path).write(OLD | {"model.safetensors": b"old"})
    put(tmp_path, {name: b"exported"})
    refused(tmp_path, NEW | {"model.safetensors": b"new"}, f"holds a model .{name}")


def test_a_subfolder_goes_with_our_last_file_in_it(tmp_path):
    OutputFolder(tmp_path).write(NEW | {"2_Dense/a.json": b"new"})
    put(tmp_path, {"2_Dense/mine.txt": b"mine"})
    OutputFolder(tmp_path).write(OLD)
    assert seen(tmp_path) == OLD | {"2_Dense/mine.txt": b"mine"}
    assert not (tmp_path / "1_Pool").exists()


def test_a_change_during_the_work_is_seen(tmp_path):
    OutputFolder(tmp_path).write(OLD)

    def slow(path):
        path.touch()
        put(tmp_path, {"tokenizer.json": b"edited"})

    with pytest.raises(TokwrightError, match="changed after"):
        OutputFolder(tmp_path).write(NEW | {"large": slow})
    assert seen(tmp_path) == OLD | {"tokenizer.json": b"edited"}


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin", "config.json"])
def test_a_model_keeps_its_tokenizer_and_force_keeps_the_model(tmp_path, name):
    OutputFolder(tmp_path).write(OLD)
    put(tmp_path, {name: b"trained"})
    refused(tmp_path, NEW, f"holds a model \\({name}\\)")
    OutputFolder(tmp_path, force=True).write(NEW)
    assert seen(tmp_path) == NEW | {name: b"trained"}


def test_our_weights_give_way_to_new_weights_until_they_are_trained(tmp_path):
    shards = {"model-1.safetensors": b"1", "model.safetensors.index.json": b"{}"}
    OutputFolder(tmp_path).write(OLD | shards)
    refused(tmp_path, NEW, "holds a model")
    whole = NEW | {"model.safetensors": b"2"}
    OutputFolder(tmp_path).write(whole)
    assert seen(tmp_path) == whole
    put(tmp_path, {"model.safetensors": b"3"})
    refused(tmp_path, whole, "model.safetensors changed after")


def test_conversions_share_a_folder(tmp_path):
    ranks = {"tokenizer.tiktoken": b"ranks"}
    for files in (OLD, ranks, NEW, ranks):
        OutputFolder(tmp_path).write(files)
    assert seen(tmp_path) == NEW | ranks


def test_a_conversion_may_join_its_source(tmp_path):
    model = {"tokenizer.model": b"source", "model.safetensors": b"weights", "config.json": b"{}"}
    put(tmp_path, model)
    OutputFolder(tmp_path, converts=tmp_path / "tokenizer.model").write(NEW)
    assert seen(tmp_path) == model | NEW


@pytest.mark.parametrize("name", ["tokenizer.json", "changes.json"])
def test_an_input_is_never_overwritten_or_removed(tmp_path, name):
    OutputFolder(tmp_path / "out").write(OLD)
    (tmp_path / "alias").symlink_to(tmp_path / "out" / name)
    refused(tmp_path / "out", NEW, "holds the input", inputs=[tmp_path / "alias"], force=True)


def test_a_folder_of_the_first_release_needs_force_once(tmp_path):
    folder = tmp_path / "fair"
    shutil.copytree(Path(__file__).parent / "format_1/written/equalized", folder)
    refused(folder, NEW, "no record")
    OutputFolder(folder, force=True).write(OLD)
    OutputFolder(folder).write(NEW)
    assert seen(folder) == NEW


@pytest.mark.parametrize("record", [b"", b"[]", b'{"writes": [{"../x": ""}]}', b"\xff"])
def test_a_damaged_record_vouches_for_nothing(tmp_path, record):
    OutputFolder(tmp_path).write(OLD)
    put(tmp_path, {RECORD: record})
    refused(tmp_path, NEW, "no record")


def test_paths_that_cannot_be_written(tmp_path):
    put(tmp_path, {"file": b"", "tokenizer.json/x": b""})
    refused(tmp_path / "file", NEW, "not a directory", force=True)
    refused(tmp_path / "file/below", NEW, "not a directory", force=True)
    refused(tmp_path, NEW, "tokenizer.json is a folder", force=True)
    refused(tmp_path / "out", {"../x": b""}, "outside", force=True)


def test_the_working_directory_and_a_link_stay_what_they_are(tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("real")
    OutputFolder(tmp_path / "link").write(OLD)
    inode = (tmp_path / "real").stat().st_ino
    monkeypatch.chdir(tmp_path / "link")
    OutputFolder(".").write(NEW)
    assert seen(Path()) == seen(tmp_path / "real") == NEW
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_ino == inode


def test_a_linked_file_is_replaced_and_its_target_is_not(tmp_path):
    put(tmp_path, {"blob": b"cached", "out/notes.txt": b""})
    (tmp_path / "out/tokenizer.json").symlink_to("../blob")
    OutputFolder(tmp_path / "out", force=True).write(NEW)
    assert (tmp_path / "blob").read_bytes() == b"cached"
    assert seen(tmp_path / "out") == NEW | {"notes.txt": b""}


@pytest.mark.parametrize("exists", [True, False])
def test_a_failure_leaves_no_trace(tmp_path, exists):
    def full(path):
        raise OSError(28, "No space left on device")

    if exists:
        OutputFolder(tmp_path / "out").write(OLD)
    before = sorted(tmp_path.rglob("*")), seen(tmp_path)
    with pytest.raises(TokwrightError, match="no space left"):
        OutputFolder(tmp_path / "out").write(NEW | {"large": full})
    assert (sorted(tmp_path.rglob("*")), seen(tmp_path)) == before


def test_two_runs_do_not_write_one_folder_at_once(tmp_path):
    def meanwhile(path):
        path.touch()
        with pytest.raises(TokwrightError, match="another run"):
            OutputFolder(tmp_path).write(OLD)

    OutputFolder(tmp_path).write({"large": meanwhile})
    assert seen(tmp_path) == {"large": b""}


def killed_at(step, action):
    """Run the action in a child that dies before its n-th change to the disk. False if it ends."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        return status == 9
    steps = itertools.count()

    def die(event, _):
        changes = ("os.rename", "os.symlink", "os.link", "os.remove", "os.rmdir")
        if event in changes and next(steps) == step:
            os._exit(9)

    try:
        sys.addaudithook(die)
        action()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["absent", "ours", "no links"])
def test_a_kill_at_any_step_leaves_the_old_files_or_the_new(tmp_path, monkeypatch, start):
    def unsupported(*_, **__):
        raise OSError(95, "Operation not supported")

    if start == "no links":
        monkeypatch.setattr(Path, "symlink_to", unsupported)
    old, new = ({}, NEW) if start == "absent" else (OLD | THEIRS, NEW | THEIRS)
    outcomes = []
    for step in itertools.count():
        folder = tmp_path / str(step) / "out"
        if old:
            OutputFolder(folder).write(OLD)
            put(folder, THEIRS)
        if not killed_at(step, lambda folder=folder: OutputFolder(folder).write(NEW)):
            break
        outcomes.append(left := seen(folder))
        if start == "no links":
            assert left.items() <= old.items() or left.items() <= new.items()
        else:
            assert left in (old, new)
        OutputFolder(folder).write(NEW)
        assert seen(folder) == new and not list(folder.rglob(".tokwright-partial"))
    assert old in outcomes and new in outcomes
