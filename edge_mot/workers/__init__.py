"""Worker processes, which own cameras from decoder to events, and the site's hold on them.

The site's side is `pool`, `worker`, `planning` and `ordering`. A worker's own is `entry`, `process`,
`cameras`, `outbox`, `snapshots` and `stills`. They share `messages` and `report`.
"""
