"""The line that ExecuTorch's scripts print becomes a scenario that runs in place."""

FOLDER = "/data/local/tmp/executorch/softmax"
LINE = (
    f"cd {FOLDER} && export LD_LIBRARY_PATH=. && export ADSP_LIBRARY_PATH=. && "
    "./executorch_runner softmax_xnn.pte --output_folder_path outputs"
)


def test_runs_in_place_and_pulls_the_outputs(dbgctl, new_phone, programs, tmp_path):
    phone = new_phone()
    programs.executorch("arm64").install(phone, FOLDER)
    phone.shell(f"mkdir {FOLDER}/outputs")
    listing = f"cd {FOLDER} && ls -A && md5sum $(find . -maxdepth 1 -type f | sort)"
    before = phone.shell(listing)

    made = dbgctl("init", "--from-shell", LINE)
    assert made.status == 0, made
    (scenario,) = tmp_path.glob("*.toml")
    result = dbgctl("run-until-crash", scenario, "--runs", 1, device=phone)

    assert result.status == 0, result
    assert result.probe("xnn_create_softmax_nc_f32")["hits"] >= 1
    (pulled,) = result.bundle.rglob("output_0_0.raw")
    assert pulled.stat().st_size == 64 * 1024 * 4
    assert dbgctl("clean", device=phone).status == 0
    assert phone.shell(listing) == before
    assert phone.shell(f"ls {FOLDER}/outputs") == "output_0_0.raw\n"
