"""What a page asks for before anything else."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

router = APIRouter(tags=["Starting"])


@dataclass
class Session:
    token: str


@router.get("/session")
async def session(request: Request, response: Response) -> Session:
    """The token that this server made. A page keeps no other, since the port's next server could read it."""
    response.headers["Cache-Control"] = "no-store"
    return Session(request.app.state.token)
