"""The coach's daily list."""

from pulsepath.engine.run import Run


def list_reviews(run: Run) -> None:
    if not run.backfill and (listed := sum(run.map_shards(_list_new_matters))):
        run.note(f"{listed:,} matter(s) for a coach are in goal_reviews")


def _list_new_matters(run: Run) -> int:
    return run.write("goal_reviews", run.render_file("goal_reviews/matters.sql"))
