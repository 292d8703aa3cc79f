import csv
import io
import json
import random

import numpy as np
import pandas as pd
import pytest

import made_up
from stallmap.runs import InputError, find_runs, load_run, summarize, version_key


@pytest.fixture
def run(tmp_path):
    families = [made_up.queue(), made_up.transfer(processes=2)]
    return made_up.write_run(tmp_path / "run", families)


def edit(path, change):
    path.write_bytes(change(path.read_text()).encode())


def edit_manifest(run, **changes):
    edit(run / "manifest.json", lambda text: json.dumps(json.loads(text) | changes))


def summary_of(tmp_path, family):
    run = load_run(made_up.write_run(tmp_path / "summarized", [family]))
    return summarize(run.manifest.families[family.name], run.frames[family.name])


def through_a_spreadsheet(text, luck):
    rows = list(csv.reader(io.StringIO(text)))
    delimiter = luck.choice(",;\t")
    order = luck.sample(range(len(rows[0])), len(rows[0]))
    spelled = {"true": "TRUE", "false": "FALSE"}
    mark = "." if delimiter == "," else luck.choice(".,")
    out = io.StringIO()
    writer = csv.writer(
        out,
        delimiter=delimiter,
        lineterminator=luck.choice(["\n", "\r\n"]),
        quoting=luck.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    for row in rows:
        writer.writerow(spelled.get(row[i], row[i].replace(".", mark)) for i in order)
        if luck.random() < 0.1:
            writer.writerow([""] * luck.choice([0, len(row)]))
    return luck.choice(["", "\ufeff"]) + out.getvalue()


def test_columns_are_typed(run):
    frame = load_run(run).frames["queue"]
    first, last = frame.iloc[0], frame.iloc[-1]
    assert (first["bytes"], first["capacity"], first["limit_found"]) == (0, 1000, True)
    assert np.isnan(last["bytes"]) and not last["limit_found"] and last["reason"] == ""


@pytest.mark.parametrize("seed", range(20))
def test_a_spreadsheet_changes_nothing(run, seed):
    before = load_run(run).frames
    for name in before:
        edit(run / f"{name}.csv", lambda text: through_a_spreadsheet(text, random.Random(seed)))
    for name, frame in load_run(run).frames.items():
        pd.testing.assert_frame_equal(frame, before[name])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace(",1000,", ',"1,000",', 1), "line 2: capacity '1,000' is not"),
        (lambda text: text.replace(",1000,", ",1.000,", 1), "line 2: capacity '1.000' is not"),
        (lambda text: text.replace(",1000,", ",1.0E+03,", 1), "line 2: .* every digit"),
        (lambda text: text.replace(",true", ",WAHR", 1), "line 2: limit_found .* true or false"),
        (lambda text: text.replace(",ok,", ",fine,", 1), "line 2: status 'fine'"),
        (lambda text: text.replace("capacity,", "room,", 1), "line 1: .* lacks column capacity"),
        (lambda text: text + text.splitlines()[1], "line 14: repeats .* line 2"),
        (lambda text: text[:-20], "line 13: truncated"),
        (lambda text: "\n".join(text.splitlines()[:5]), "line 5: truncated.* 4 rows.* 12"),
        (lambda text: "", "line 1: truncated"),
    ],
)
def test_a_bad_file_is_named_with_line_and_cause(run, change, message):
    edit(run / "queue.csv", change)
    with pytest.raises(InputError, match=f"queue.csv: {message}"):
        load_run(run)


def test_mixed_decimal_marks_are_ambiguous(run):
    edit(run / "transfer.csv", lambda text: text.replace(",", ";").replace(".", ",", 3))
    with pytest.raises(InputError, match=r"transfer.csv: line 3: .* ambiguous"):
        load_run(run)


def test_another_encoding_is_refused(run):
    path = run / "queue.csv"
    path.write_text(path.read_text(), encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        load_run(run)


def test_a_killed_run_loses_only_its_half_written_row(run):
    edit_manifest(run, finished=False)
    edit(run / "queue.csv", lambda text: text + "queue/call:cudaMemcpy,cuda")
    loaded = load_run(run)
    assert len(loaded.frames["queue"]) == 12
    assert loaded.manifest.caption == "Made-up GPU, driver 580.1.2, unfinished run"


def test_only_a_family_without_rows_may_lack_its_file(tmp_path):
    empty = made_up.MadeUpFamily("later", made_up.queue().columns)
    run = made_up.write_run(tmp_path / "run", [made_up.queue(), empty], finished=False)
    (run / "later.csv").unlink()
    loaded = load_run(run)
    assert summarize(loaded.manifest.families["later"], loaded.frames["later"]).empty
    (run / "queue.csv").unlink()
    with pytest.raises(InputError, match=r"queue.csv: missing"):
        load_run(run)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"format": 1', '"format": 2'), "format 2.*update stallmap"),
        (lambda text: text[:200], "line .*truncated or not JSON"),
        (lambda text: "[]", '"format" is missing'),
        (lambda text: text.replace('"queue": {', '"../queue": {'), "not a family name"),
        (lambda text: text.replace('"x": "bytes"', '"x": "size"'), "no axis column 'size'"),
    ],
)
def test_a_bad_manifest_is_explained(run, change, message):
    edit(run / "manifest.json", change)
    with pytest.raises(InputError, match=f"manifest.json: .*{message}"):
        load_run(run)


def test_results_without_a_manifest_are_an_error_even_in_a_tree(run):
    (run / "manifest.json").unlink()
    with pytest.raises(InputError, match=r"manifest.json: missing"):
        load_run(*find_runs([run.parent]))


def test_each_run_is_found_once(tmp_path, run):
    deep = made_up.write_run(tmp_path / "gpu" / "driver" / "run", [])
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "notes.csv").write_text("a,b\n")
    assert find_runs([tmp_path, run]) == [deep, run]


@pytest.mark.parametrize("stray", ["manifest.json", "copy.csv"])
def test_a_stray_file_at_the_top_hides_no_run(tmp_path, run, stray, capsys):
    texts = {"manifest.json": '{"name": "an app"}', "copy.csv": (run / "queue.csv").read_text()}
    (tmp_path / stray).write_text(texts[stray])
    (tmp_path / "site").mkdir()
    (tmp_path / "site/manifest.json").write_text('{"format": 1}')
    assert find_runs([tmp_path]) == [run]
    assert ("leaving out CSV files" in capsys.readouterr().err) == (stray == "copy.csv")


def test_a_run_inside_another_is_found(run):
    inner = made_up.write_run(run / "results/again", [])
    assert find_runs([run]) == [run, inner]


@pytest.mark.parametrize("kept", [0, 12, 200])
def test_a_run_with_a_damaged_manifest_is_not_passed_over(tmp_path, run, kept):
    edit(run / "manifest.json", lambda text: text[:kept])
    assert find_runs([tmp_path]) == [run]


def test_a_path_without_runs_is_explained(tmp_path):
    with pytest.raises(InputError, match="no run here"):
        find_runs([tmp_path])
    with pytest.raises(InputError, match="no such folder"):
        find_runs([tmp_path / "absent"])


def test_versions_sort_by_number():
    assert version_key("580.95.05") < version_key("580.178.04") < version_key("595.45.04")


def test_processes_that_disagree_give_ranges_or_no_verdict(tmp_path):
    family = made_up.MadeUpFamily("queue", made_up.queue().columns)
    for process, (fits, most) in enumerate([(10, 11), (12, 15), (11, 11)]):
        counts = {"capacity": fits, "capacity_max": most}
        family.add({"call": "range"}, process, **counts, limit_found=True)
        family.add({"call": "split"}, process, **counts, limit_found=process > 0)
        status = "failed" if process == 2 else "ok"
        family.add({"call": "crash"}, process, status, status, **counts, limit_found=True)
    cases = summary_of(tmp_path, family).set_index("call")
    assert list(cases.loc["range", ["capacity_low", "capacity", "capacity_high"]]) == [10, 11, 15]
    assert dict(cases["status"]) == {"range": "ok", "split": "unstable", "crash": "failed"}
    assert cases.loc["split", "reason"] == "limit_found differs between runs"
    assert cases.loc["crash", "reason"] == "failed"
    assert cases.loc[["split", "crash"], ["capacity", "limit_found"]].isna().all(axis=None)


@pytest.mark.parametrize("seed", range(5))
def test_timings_are_summarized_as_pandas_would(tmp_path, seed):
    luck = random.Random(seed)
    family = made_up.transfer(seed, noise=0.3)
    family.rows = luck.sample(family.rows, 60)
    for row in luck.sample(family.rows, 20):
        row["total_us_p50"] = None
    cases = summary_of(tmp_path, family)
    groups = pd.DataFrame(family.rows).groupby("case")["total_us_p50"]
    for suffix, level in (("_low", 0.1), ("", 0.5), ("_high", 0.9)):
        np.testing.assert_allclose(cases[f"total_us_p50{suffix}"], groups.quantile(level), 1e-6)


@pytest.mark.parametrize("cut", range(7))
def test_a_cut_inside_the_last_number_is_not_read_as_a_smaller_one(run, cut):
    edit(run / "transfer.csv", lambda text: text.rpartition(",")[0] + "," + "55.123"[: 6 - cut])
    if cut == 0:
        last_column = (run / "transfer.csv").read_text().partition("\n")[0].split(",")[-1]
        assert load_run(run).frames["transfer"][last_column].iloc[-1] == 55.123
    else:
        with pytest.raises(InputError, match=r"transfer.csv: line \d+: may be truncated"):
            load_run(run)
