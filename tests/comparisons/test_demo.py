from pulsepath.demo import write_app
from tests.lakes import LAST_DAY
from tests.sandbox import Sandbox


def test_the_demos_broken_release_is_found_and_its_harmless_one_is_not_flagged(tmp_path):
    config = write_app(tmp_path / "app", users=1500, days=150, last_day=LAST_DAY)
    lake = Sandbox(config.parent, config.read_text(), checks=False).build("release_changes", day=LAST_DAY)
    assert lake.rows("SELECT DISTINCT release FROM release_changes WHERE is_flagged") == [("4.2",)]
    assert lake.rows("""
        SELECT segment, finding FROM release_changes
        WHERE (release, breakdown, from_screen, to_screen) = ('4.2', 'platform', 'library', 'lesson')
        ORDER BY segment""") == [("android", "fell"), ("ios", "as usual")]
