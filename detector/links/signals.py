"""The signals that links give. All are null for a guest's post."""

from detector.catalog import Signal

_OF_LINK = "Of its likeliest link, and null without one: "

SIGNALS = (
    Signal(
        "sockpuppet",
        "number",
        "The probability that the account and its likeliest other account are one person; 0 without a link. "
        "One kind of evidence gives at most 0.8, and several at most 0.98.",
        "it is {value:.0%} likely to share its owner with another account",
        "ring",
    ),
    Signal(
        "link_kinds",
        "count",
        "Kinds of evidence behind that link: style, name, a shared identifier, when the account began, and "
        "acting together.",
        "{value} kinds of evidence link it to another account",
    ),
    Signal(
        "link_style",
        "number",
        _OF_LINK
        + "how much likelier the likeness in style is for one writer than for two, as a power of ten. "
        "Null with too little text, or where style linking is off.",
        "their likeness in writing style is {value:.1f}, where 0 is chance and 4 is strong",
    ),
    Signal(
        "link_style_lead",
        "flag",
        "True once for a pair of accounts outside a ring, when their styles are at least 3,000 times "
        "likelier for one writer and `sockpuppet` is 0.03 or more.",
        "it writes very like another account",
        "ring",
    ),
    Signal(
        "link_name",
        "number",
        _OF_LINK + "the similarity of the letters of their `author_name`, from 0 to 1.",
        "their names are {value:.0%} alike",
    ),
    Signal(
        "link_shared_targets",
        "count",
        _OF_LINK + "targets in common among the last 10 visits of each.",
        "they share {value} of their latest targets",
    ),
    Signal(
        "link_same_minutes",
        "count",
        _OF_LINK
        + "separate sittings in which both posted within 10 minutes, among each one's last 10 visits.",
        "they posted within minutes of each other on {value} separate occasions",
    ),
    Signal(
        "link_support",
        "count",
        _OF_LINK + "upvotes and replies between the two accounts.",
        "they upvoted or answered each other {value} times",
    ),
    Signal(
        "link_identifier",
        "flag",
        _OF_LINK + "both used an address, device or email that few other accounts use.",
        "they share an address, device or email that few others use",
    ),
    Signal(
        "link_after_ban",
        "flag",
        _OF_LINK + "one of the two first appeared within 60 days after the other was banned.",
        "one account appeared soon after the other was banned",
    ),
    Signal(
        "link_ring_accounts",
        "count",
        "Other accounts in its ring, up to 64.",
        "it is in a ring with {value} other accounts",
        "ring",
    ),
    Signal(
        "link_ring_on_target",
        "count",
        "Other accounts of its ring that have this target among their last 10 visits. Null outside a ring.",
        "{value} other accounts of its ring posted on this target",
        "ring",
    ),
    Signal(
        "link_ring_banned",
        "count",
        "Other accounts of its ring that are banned. Null outside a ring.",
        "{value} accounts of its ring are banned",
        "ring",
    ),
    Signal(
        "link_main_posts",
        "count",
        "Posts of the busiest account of its ring that is older than it, or 0. Null outside a ring.",
        "an older account of its ring has {value} posts",
        "ring",
    ),
    Signal(
        "link_style_break",
        "number",
        "How far its last 8,000 or so characters depart from its own earlier writing: 0 as usual, 1 no more "
        "alike than a stranger's. Null before about 8,000 characters.",
        "its writing has moved {value:.0%} of the way from its own past to a stranger's",
    ),
)
