import pytest

from pulsepath.config import load_config
from tests.lakes import CLICKS_CONFIG, Project


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('timzone = "UTC"', "unknown key 'timzone'; did you mean 'timezone'?"),
        ("[sessions]\ngap_minute = 5", "unknown key 'sessions.gap_minute'; did you mean 'gap_minutes'?"),
        ('[[sources]]\nkind = "events"\npth = "x"', "unknown key 'sources[1].pth'; did you mean 'path'?"),
        ('[metrics.app.tests]\nknd = "count"', "unknown key 'metrics.app.tests.knd'; did you mean 'kind'?"),
        ('[[sources]]\nkind = "events"', "sources[1]: a source needs either a path or a database's url"),
        ("[[destinations]]\ntables = []", "'destinations[1].url' is required"),
        ('timezone = "Europe/Brusels"', "did you mean 'Europe/Brussels'?"),
        ("[sessions]\ngap_minutes = -1", "sessions.gap_minutes: Input should be greater than 0"),
        ('memory_limit = "lots"', "memory_limit"),
        ("lake = ", "not valid TOML"),
        ("", "no [[sources]]"),
        (f'lake = "gs://bucket"\n{CLICKS_CONFIG}', "a folder or an s3:// URL"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(tmp_path, capsys, text, message):
    project = Project(tmp_path)
    project.config_path.write_text(text)
    assert project.cli("run") == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_missing_config_points_to_init(tmp_path, capsys):
    assert Project(tmp_path).cli("status") == 2
    assert "pulsepath init" in capsys.readouterr().err


def test_paths_are_relative_to_the_file_even_with_a_byte_order_mark(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "pulsepath.toml").write_text('lake = "here"', encoding="utf-8-sig")
    monkeypatch.chdir(tmp_path)
    assert load_config("app/pulsepath.toml").lake_location == str(tmp_path / "app" / "here")


def test_any_setting_can_come_from_the_environment(tmp_path, monkeypatch):
    for name, value in {"LAKE": "elsewhere", "SHARDS": "4", "RAW": "landing"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "pulsepath.toml").write_text(
        'lake = "${LAKE}"\nshards = "${SHARDS}"\n[[sources]]\nkind = "events"\npath = "${RAW}/$${kept}/*.csv"\n'
        '[[destinations]]\nurl = "${NOT_NEEDED_YET}"'
    )
    config = load_config(tmp_path / "pulsepath.toml")
    assert (config.lake_location, config.shards) == (str(tmp_path / "elsewhere"), 4)
    assert config.sources[0].path == "landing/${kept}/*.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [('lake = "${UNSET}"', "lake: the environment variable UNSET is not set"), ('timezone = "${KEY}"', "'${KEY}'")],
)
def test_a_variable_at_fault_is_named_and_never_quoted(tmp_path, capsys, monkeypatch, text, message):
    monkeypatch.setenv("KEY", "s3cret")
    Project(tmp_path).config_path.write_text(text)
    assert Project(tmp_path).cli("run") == 2
    error = capsys.readouterr().err
    assert message in error
    assert "s3cret" not in error
    assert [path.name for path in tmp_path.iterdir()] == ["pulsepath.toml"]
