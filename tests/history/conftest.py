import pytest

from cardiotwin.history.database import Database, database_url
from cardiotwin.history.schema import migrate
from cardiotwin.settings import Settings
from tests.databases import KINDS, empty_database


@pytest.fixture(params=KINDS)
def database(request, tmp_path):
    with empty_database(request.param, tmp_path) as url:
        database = Database(database_url(Settings(database_url=url)))
        migrate(database)
        yield database
        database.close()
