# Accounts that look like one person's. One kind of evidence, such as style, scores at most 0.8: it is a lead.
# A high severity takes two kinds. docs/links.md says what each can and cannot show.
rules:
  - id: linked_accounts
    kind: sockpuppet
    description: >
      The branches after the second AND are always true together. They bring each finding into the alert's reasons.
    when: >
      sockpuppet >= 0.7 AND link_ring_accounts >= 1
      AND (link_style > 0 OR link_name >= 0.7 OR link_identifier OR link_same_minutes >= 2
           OR link_shared_targets >= 2 OR link_support >= 3 OR link_after_ban OR link_kinds >= 0)
    score: LEAST(sockpuppet, 0.95)
    reason: "it is in a ring with {link_ring_accounts} other accounts that look like the same person's"
    subject: account
    evidence: ring
    cooldown: {per: case, for: 7d}
    tests:
      - name: two look-alike names on one phone
        events:
          - {author: a, author_name: darkwolf_77, device: phone, text: first}
          - {author: b, author_name: DarkW0lf88, device: phone, text: second}
        fires: true
      - name: a couple shares a phone
        events:
          - {author: a, author_name: Anna Berg, device: phone, target: shop, text: first}
          - {author: b, author_name: Tom Okafor, device: phone, target: shop, text: second}
        fires: false
      - name: a like name alone
        events:
          - {author: a, author_name: darkwolf_77, text: first}
          - {author: b, author_name: DarkW0lf88, text: second}
        fires: false

  - id: ring_on_one_target
    kind: sockpuppet
    when: sockpuppet >= 0.7 AND link_ring_on_target >= 1
    score: LEAST(sockpuppet, 0.95)
    reason: "{link_ring_on_target} other accounts of its ring posted on the same target"
    subject: account
    evidence: ring
    cooldown: {per: case, for: 7d}
    tests:
      - name: both accounts praise one shop
        events:
          - &first {type: review, author: a, author_name: darkwolf_77, device: phone, target: shop, rating: 5}
          - &second {type: review, author: b, author_name: DarkW0lf88, device: phone, target: shop, rating: 5}
        fires: true
      - name: they review different shops
        events: [*first, {<<: *second, target: cafe}]
        fires: false

  - id: ban_evasion
    kind: sockpuppet
    when: sockpuppet >= 0.7 AND link_ring_banned >= 1 AND NOT COALESCE(author_banned, FALSE)
    score: LEAST(sockpuppet, 0.95)
    reason: "it looks like the same person as {link_ring_banned} banned accounts"
    subject: account
    evidence: ring
    cooldown: {per: author, for: 7d}
    tests:
      - name: a new account on a banned account's phone
        events:
          - &troll {author: troll, device: phone, text: first}
          - &ban {type: account, author: troll, status: banned}
          - &comeback {author: fresh, device: phone, text: I am back, at: 3h}
        fires: true
      - name: the newcomer has another phone
        events: [*troll, *ban, {<<: *comeback, device: second-phone}]
        fires: false

  - id: troll_account_of_a_member
    kind: sockpuppet
    when: >
      sockpuppet >= 0.7 AND link_main_posts >= 10 AND link_main_posts >= 2 * author_posts_seen AND text_abuse >= 0.8
    score: LEAST(sockpuppet, 0.95)
    reason: "it posts abuse, and looks like a second account of a member with {link_main_posts} posts"
    subject: account
    evidence: ring
    cooldown: {per: author, for: 7d}
    tests:
      - name: a regular's second account hurls abuse
        events:
          - &regular {author: main, author_name: darkwolf_77, device: phone, text: "post {n}", repeat: 12, every: 1d}
          - &side {author: side, author_name: DarkW0lf88, device: phone, text: abuse, signals: {text_abuse: 0.95}}
        fires: true
      - name: the second account is polite
        events: [*regular, {<<: *side, signals: {text_abuse: 0.05}}]
        fires: false

  - id: alike_in_style
    kind: sockpuppet
    description: >
      A lead, given once for a pair. On a large site the two may well be strangers, so its severity is low.
    when: link_style_lead AND link_style > 0
    score: 0.3
    reason: "it writes very like another account, which is a lead and no proof"
    subject: account
    evidence: ring
    tests:
      - name: a strong likeness
        events: [{author: a, text: hello, signals: {link_style_lead: true, link_style: 4}}]
        fires: true
      - name: a faint likeness
        events: [{author: a, text: hello, signals: {link_style: 2}}]
        fires: false

  - id: change_of_hand
    kind: sockpuppet
    description: >
      The account may have been sold or taken over. It also fires for one or two in a hundred prolific accounts
      whose owners did not change, so it runs in shadow until a site has seen that it is worth an alert there.
    mode: shadow
    when: link_style_break >= 0.8
    score: 0.5
    reason: "its latest writing is hardly more like its own past than a stranger's would be"
    subject: account
    evidence: []
    cooldown: {per: author, for: 30d}
    tests:
      - name: the style breaks
        events: [{author: a, text: hello, signals: {link_style_break: 0.95}}]
        fires: true
      - name: the style drifts
        events: [{author: a, text: hello, signals: {link_style_break: 0.5}}]
        fires: false
