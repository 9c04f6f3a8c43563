"""Every search in the app is a saved search, the same as those of the command line."""

from typing import Annotated

from fastapi import APIRouter, Body, Request
from fastapi import Query as Parameter

from reelfind.store.saved.records import Mark, Query, Record, Summary
from reelfind.web.shapes import Id, SearchView, TheLibrary, search_view

router = APIRouter(tags=["Searches"], prefix="/searches")


class NewSearch(Record):
    name: str
    query: Query


class Edit(Record):
    put: tuple[Mark, ...] = ()
    drop: tuple[str, ...] = ()


@router.get("")
def list_searches(library: TheLibrary) -> list[Summary]:
    """Saved and recent searches, newest first."""
    return list(library.saved)


@router.post("", status_code=201)
def create(library: TheLibrary, new: NewSearch) -> SearchView:
    """Make a search without running it. It counts as recent until it is renamed or gets a mark."""
    return search_view(library, library.saved[library.saved.create(new.name, new.query, kept=False)], None)


@router.get("/{search}")
def read(library: TheLibrary, search: Id) -> SearchView:
    """A search with its marks and the hits of its last run."""
    return search_view(library, library.saved[search], library.saved.last_run(search))


@router.post("/{search}/run")
def run(
    library: TheLibrary,
    request: Request,
    search: Id,
    least: Annotated[int | None, Parameter(ge=1, le=100_000, description="Add maybes up to so many.")] = None,
) -> SearchView:
    """Search the library as it is now, learning from the judgements."""
    taught = library.saved[search]
    results = library.run(search, top=least)
    if (
        least
        and not taught.query.top
        and any(hit.rank == least and hit.verdict == "match" for hit in results)
    ):
        results = library.run(search)  # there may be more matches than that
    request.app.state.last_taught = {search: taught}
    return search_view(library, taught, results)


@router.put("/{search}/query", status_code=204)
def change(library: TheLibrary, search: Id, query: Query) -> None:
    """Change what a search looks for, or how. Its marks stay."""
    library.saved.change(search, query)


@router.put("/{search}/name")
def rename(library: TheLibrary, search: Id, name: Annotated[str, Body(embed=True)]) -> SearchView:
    """Name a search, and so keep it."""
    library.saved.rename(search, name)
    return read(library, search)


@router.post("/{search}/marks", status_code=204)
def mark(library: TheLibrary, search: Id, edit: Edit) -> None:
    """Store examples and judgements, and delete others by id, in one step. Repeating it does no harm."""
    library.saved.mark(search, edit.put, edit.drop)


@router.delete("/{search}", status_code=204)
def delete(library: TheLibrary, search: Id) -> None:
    """Delete a search with its pictures and marks."""
    library.saved.delete(search)
