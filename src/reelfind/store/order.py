"""An order of recordings that does not depend on when they were added, as their ids do."""

from reelfind.store.snapshot import Snapshot


def ranks_by_path(snapshot: Snapshot) -> dict[int, int]:
    """Each recording's place when they are sorted by path and region."""

    def rank() -> dict[int, int]:
        names = {
            one.id: ([str(source.path) for source in one.sources], one.region or "")
            for one in snapshot.recordings()
        }
        return {recording: place for place, recording in enumerate(sorted(names, key=names.__getitem__))}

    return snapshot.memo("ranks by path", rank)
