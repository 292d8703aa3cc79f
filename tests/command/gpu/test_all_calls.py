FAMILIES = ["blocking", "ordering", "threads", "host-functions"]


def test_the_whole_catalogue_gives_verdicts_that_bear_each_other_out(gpu):
    # Whatever the exit status, so that every fault is listed below.
    process = gpu.start("run", *FAMILIES, "--timeout", "10")
    process.communicate(timeout=400)
    rows = {family: gpu.rows(family) for family in FAMILIES}
    faults = {
        f"{family} {row.get('call', row['case'])} {row.get('detail', '')}: {row['reason']}"
        for family in FAMILIES
        for row in rows[family]
        if row["status"] in ("failed", "unstable")
    }

    def forms(family, column, *values):
        return {(row["call"], row["detail"]) for row in rows[family] if row[column] in values}

    always_waits = forms("blocking", "waits_own", "true") - forms("blocking", "waits_own", "false")
    tried = forms("threads", "victim_waits", "true", "false")
    faults |= {f"{form} waits, but has no verdict on threads" for form in always_waits - tried}
    for known in ("cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize", "cuMemcpyDtoH"):
        if (known, "") not in always_waits:
            faults.add(f"{known} must wait")
    if ("cuLaunchKernel", "") in forms("blocking", "waits_own", "true"):
        faults.add("cuLaunchKernel must not wait")
    if any(
        row["work_waits"] != "false" for row in rows["host-functions"] if row["work"] == "kernel"
    ):
        faults.add("a kernel must not wait for another stream's host function")
    assert not faults, "\n".join(sorted(faults))
    assert len({row["call"] for row in rows["blocking"] if row["status"] == "ok"}) >= 200
