def driver_folder(toy, version):
    folder = toy.folder / f"driver {version}"
    folder.mkdir()
    (folder / f"libcuda.so.{version}").touch()
    (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{version}")
    return folder


def test_variants_take_turns_and_get_a_run_each(toy):
    new = f"new:LD_LIBRARY_PATH={driver_folder(toy, '2.5')},TOY_SPEED=2000"
    toy("run", "sizes", "--set", "bytes=4000", "--variant", "old:", "--variant", new)
    manifests = [toy.manifest(run) for run in toy.runs()]
    assert [m["driver"]["user_mode"] for m in manifests] == ["1.0", "2.5"]
    assert [m["variant"]["name"] for m in manifests] == ["old", "new"]
    assert manifests[0]["variant"]["pair"] == manifests[1]["variant"]["pair"]
    in_time_order = sorted(toy.rows("sizes"), key=lambda row: int(row["started"]))
    assert "".join(row["total_us_p50"][0] for row in in_time_order) == "4224" * 5


def test_a_driver_that_did_not_load_is_an_error(toy):
    empty = f"new:LD_LIBRARY_PATH={toy.folder}"
    assert "loaded the driver /system" in toy("run", "--variant", empty, status=2)
    folder = str(driver_folder(toy, "2.5"))
    same = ["--variant", "old:", "--variant", f"new:LD_LIBRARY_PATH={folder}"]
    assert "both load the driver" in toy("run", *same, status=2, LD_LIBRARY_PATH=folder)
    assert toy.runs() == []


def test_malformed_variants_are_refused(toy):
    for variant in ["old", ":", "../up:", "a:nonsense"]:
        assert "--variant takes" in toy("run", "--variant", variant, status=2)
    assert "Two variants" in toy("run", "--variant", "a:", "--variant", "a:", status=2)


def test_a_variant_finished_alone_is_no_longer_paired(toy):
    toy("run", "sizes", "--plan-only", "--variant", "a:", "--variant", "b:")
    toy("run", "--resume", toy.runs()[0])
    assert len({toy.manifest(run)["variant"]["pair"] for run in toy.runs()}) == 2
