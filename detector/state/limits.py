"""How much one engine remembers."""

from typing import Annotated

import msgspec

Cap = Annotated[int, msgspec.Meta(ge=1, le=16_000_000)]
Days = Annotated[float, msgspec.Meta(gt=0, le=36_500)]


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Caps are shared by all sites of an engine. Retention runs on each site's own clock."""

    posts: Cap = 1_000_000
    post_megabytes: Cap = 512
    post_days: Days = 30
    latest_posts: Cap = 125_000
    """How far back rewordings are found, and replies are compared with what they answer."""
    event_ids: Cap = 2_000_000
    event_id_days: Days = 90
    accounts: Cap = 1_000_000
    targets: Cap = 500_000
    articles: Cap = 50_000
    terms: Cap = 1_000_000
    idle_days: Days = 3650
    """How long an account, target, article, term or erasure stays after its last use."""
    window_keys: Cap = 250_000
    """Keys in each sliding count."""
    link_keys: Cap = 600_000
    """Keys in each index of what accounts have in common."""
    profile_megabytes: Cap = 310
    """What linking keeps of each account: its style and its latest activity."""
    style_sites: Cap = 500
    """Sites whose usual writing style is known, at about a megabyte each."""
    cases: Cap = 100_000
    sites: Cap = 100_000
