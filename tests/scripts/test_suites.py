"""The gate on skips, over real reports of pytest and ctest, and the choice of suite."""

import shutil
import subprocess
import sys

import pytest

REASONS = [
    ("no GPU: the driver is missing", True),
    ("no corpus; set SLOTWISE_CORPUS", True),
    ("benchmark: takes an hour", True),
    ("torch is not installed", False),
    ("flaky, even with no GPU", False),
    ("", False),
]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture
def gate(root, tmp_path):
    return lambda: run(sys.executable, root / "scripts/check_skips.py", tmp_path / "report.xml")


@pytest.fixture
def run_pytest(root, tmp_path):
    for name in ("pytest.ini", "tests/conftest.py"):
        shutil.copy(root / name, tmp_path)
    return lambda *args: run(
        sys.executable, "-m", "pytest", "-v", "-v", "--junitxml=report.xml", ".", *args, cwd=tmp_path
    )


@pytest.fixture
def run_ctest(write, tmp_path):
    def run_one(script, properties="SKIP_RETURN_CODE 77"):
        tests = f"add_test(odd sh {write(script)})\nset_tests_properties(odd PROPERTIES {properties})\n"
        write(tests + "add_test(plain true)\n", "CTestTestfile.cmake")
        assert run("ctest", "--output-junit", tmp_path / "report.xml", cwd=tmp_path).returncode == 0

    return run_one


@pytest.mark.parametrize(("reason", "allowed"), REASONS)
def test_a_skip_of_pytest(run_pytest, gate, write, reason, allowed):
    write(f"import pytest\ndef test_odd(): pytest.skip({reason!r})\ndef test_plain(): pass\n", "test_a.py")
    assert run_pytest().returncode == 0
    done = gate()
    assert (done.returncode, "test_odd" in done.stderr) == ((0, False) if allowed else (1, True))


@pytest.mark.parametrize("text", ["pytest.importorskip('absent')", "def test_odd(): pytest.xfail('known')"])
def test_a_skipped_file_and_an_expected_failure_are_refused(run_pytest, gate, write, text):
    write("def test_plain(): pass\n", "test_a.py")
    write(f"import pytest\n{text}\n", "test_b.py")
    assert run_pytest().returncode == 0
    assert "test_b" in gate().stderr


@pytest.mark.parametrize(("reason", "allowed"), REASONS)
def test_a_skip_of_ctest(run_ctest, gate, reason, allowed):
    run_ctest(f"echo running; echo 'skipped: {reason}'; exit 77")
    done = gate()
    assert (done.returncode, "odd" in done.stderr) == ((0, False) if allowed else (1, True))


@pytest.mark.parametrize("properties", ["SKIP_RETURN_CODE 77", "DISABLED TRUE"])
def test_a_silent_skip_of_ctest_is_refused(run_ctest, gate, properties):
    run_ctest("exit 77", properties)
    assert "odd was skipped: it gave no reason" in gate().stderr


def test_a_missing_report_fails(gate):
    assert gate().returncode == 1


def test_each_test_is_in_one_suite(run_pytest, write):
    mark = "pytest.mark.frameworks"
    write(f"import pytest\ndef test_plain(): pass\n@{mark}\ndef test_marked(): pass\n", "test_mixed.py")
    write(f"import pytest\nimport package\npytestmark = {mark}\ndef test_whole(): pass\n", "test_file.py")

    def ran(markers):
        done = run_pytest("-m", markers)
        assert done.returncode == 0, done.stdout
        return [name for name in ("plain", "marked", "whole") if f"test_{name} PASSED" in done.stdout]

    assert ran("not frameworks") == ["plain"]
    assert run_pytest("-m", "frameworks").returncode != 0  # a missing package is an error there
    write("", "package.py")
    assert ran("frameworks") == ["marked", "whole"]
