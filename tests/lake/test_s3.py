import shutil
from datetime import timedelta

import fsspec
import pytest

from pulsepath.errors import LakeBusyError
from pulsepath.lake.manifest import commit, latest
from pulsepath.lake.store import open_store
from tests.lakes import LAST_DAY, differing
from tests.servers import free_port, listening, running, wait_for


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """An empty bucket on a SeaweedFS server, and its file system."""
    s3fs = pytest.importorskip("s3fs")
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS (`weed`) as an S3 server")
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    (folder / "s3.json").write_text(
        '{"identities": [{"name": "test", "credentials": [{"accessKey": "dummy", "secretKey": "dummy"}],'
        ' "actions": ["Admin", "Read", "Write", "List"]}]}'
    )
    command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", f"-s3.port={port}"]
    command += [f"-s3.config={folder / 's3.json'}", "-master.volumeSizeLimitMB=64", "-master.telemetry=false"]
    command += [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    command += [f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"]
    variables = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy"}
    with running(command, folder / "log", cwd=folder), pytest.MonkeyPatch.context() as patch:
        for name, value in (variables | {"DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}).items():
            patch.setenv(f"AWS_{name}", value)
        wait_for(lambda: listening(port), "the S3 server", 60)
        files = s3fs.S3FileSystem()
        files.mkdir("health")
        yield files
        s3fs.S3FileSystem.clear_instance_cache()


def test_the_demo_runs_with_its_sources_and_lake_on_s3(bucket, saturday, sunday, tmp_path):
    project = saturday.copy(tmp_path / "app", lake=False).configure('lake = "s3://health/lake"')
    project.config_path.write_text(project.config_path.read_text().replace('"raw/clicks/', '"s3://health/clicks/'))
    for day in (LAST_DAY - timedelta(days=1), LAST_DAY):
        for file in project.deliver(day).folder.glob("raw/clicks/*"):
            bucket.put_file(str(file), f"health/clicks/{file.name}")
            file.unlink()
        project.run("--date", day)
    naming_the_source = ["events", "passive_events", "rejected_rows", "source_files"]
    assert differing(project.tables(), sunday.tables()) == naming_the_source
    for table in ("events", "passive_events"):
        rows = f"SELECT * EXCLUDE (source) FROM {table} ORDER BY ALL"
        assert project.rows(rows) == sunday.rows(rows)
    assert bucket.exists("health/lake/exports/report.html")
    assert not project.lake.exists()


def test_only_one_of_two_publishes_succeeds(bucket):
    store = open_store("s3://health/race")
    base = latest(store)
    first = commit(store, base, kind="run")
    with pytest.raises(LakeBusyError, match="published"):
        commit(store, base, kind="run")
    assert latest(store).id == first.id


def test_a_lease_keeps_other_writers_out_until_it_runs_out(bucket, monkeypatch):
    store = open_store("s3://health/locked")
    with store.lock("writer", shared=True), store.lock("writer", shared=True):
        with pytest.raises(LakeBusyError), store.lock("writer"):
            pass
        assert len(store.names("locks")) == 2
    store.write("locks/writer/dead.sole", b"held")
    monkeypatch.setattr("pulsepath.lake.s3._LEASE", timedelta(seconds=1))
    with store.lock("writer", wait=True):
        assert "locks/writer/dead.sole" not in store.names("locks")


def test_a_conflict_with_a_write_in_flight_is_tried_again(bucket, monkeypatch):
    """The server cannot be made to answer 409 at will, so the first two answers are put in its place."""
    from botocore.exceptions import ClientError

    client, conflicts = type(fsspec.filesystem("s3", use_listings_cache=False).s3), [1, 2]
    call = client._make_api_call

    async def conflicting(self, operation, arguments):
        if "IfNoneMatch" in arguments and conflicts and conflicts.pop():
            error = {"Code": "ConditionalRequestConflict", "Message": "A conflicting operation is in progress."}
            raise ClientError({"Error": error, "ResponseMetadata": {"HTTPStatusCode": 409}}, operation)
        return await call(self, operation, arguments)

    monkeypatch.setattr(client, "_make_api_call", conflicting)
    store = open_store("s3://health/conflict")
    assert commit(store, latest(store), kind="run").id == latest(store).id
    assert not conflicts
