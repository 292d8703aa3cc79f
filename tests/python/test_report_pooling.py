import made_up
from stallmap.report.sources import Source, by_setup, pooled_cases
from stallmap.runs import load_manifest


def source(folder, *families, **facts):
    run = made_up.write_run(folder, list(families) or None, **facts)
    return Source(run, load_manifest(run))


def test_two_builds_of_one_version_are_not_pooled(tmp_path):
    unknown = source(tmp_path / "unknown")
    first, second = (source(tmp_path / id, driver_facts={"build_id": id}) for id in ("aa", "bb"))
    assert [setup.driver for setup in by_setup([unknown, first])] == ["580.1.2"]
    assert {setup.driver: runs for setup, runs in by_setup([first, second]).items()} == {
        "580.1.2 (build aa)": [first],
        "580.1.2 (build bb)": [second],
    }


def test_values_of_an_earlier_method_are_not_pooled(tmp_path):
    def timed(revision, microseconds):
        column = made_up.column("call_us_p50", "timing", "us", revision=revision)
        family = made_up.MadeUpFamily("allocation", [*made_up.axis_columns("call"), column])
        family.add({"call": "cudaEventQuery"}, call_us_p50=microseconds)
        return source(tmp_path / str(revision), family)

    old, new = timed(1, 1.3), timed(2, 0.2)
    pooled = pooled_cases([old, new], new.manifest.families["allocation"])
    assert list(pooled["call_us_p50"]) == [0.2]
