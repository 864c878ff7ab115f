# The invented community's people and chats. `gateway/demo/sample.py` explains each key.

visitors:
  admin: {name: sample-admin, chat: direct}
  moderator: {name: sample-moderator, chat: help}
  member: {name: sample-member, chat: direct}

channels:
  help: {id: 101}
  general: {id: 102, listens: true}
  seed-swap: {id: 103, listens: true, personality: concise}
  日本語: {id: 104}
  beginners: {id: 105, personality: teacher}
  moderators: {id: 106, readers: [sample-admin, sample-moderator, sample-rowan]}
  committee: {id: 107, readers: [sample-admin, sample-hazel], personality: clerk}

people:
  sample-admin:
    id: 201
    standing: admin
    activity: 2
    memory:
      profile: Keep it short. Europe/London
      who: Chairs the club's committee, and looks after its budget and its waiting list.
      behaviour: Give figures first. Offer a draft when a notice has to go out.
      notes:
        - The committee meets on the last Thursday of each month.
      in_community: Has grown fruit on plot 1 for many years, and runs the club.
      behaviour_in_community: Needs no gardening basics.
      in_chats:
        committee: Chairs the meetings, and wants each decision written down with its date.
  sample-moderator:
    id: 202
    is_moderator: true
    activity: 2
    memory:
      profile: I have gardened for years, so skip the basics.
      who: Volunteers as a moderator, and runs the monthly seed swap.
      behaviour: Answer in a few lines, with the handbook's page where there is one.
      notes:
        - Saves seed from beans and tomatoes every autumn.
      in_community: Welcomes the newcomers, and knows a great deal about saving seed.
      behaviour_in_community: Use the botanical names too.
      in_chats:
        moderators: Goes through the open questions on Sunday evenings.
  sample-member:
    id: 203
    memory:
      profile: |-
        I am a beginner. Please use metric units.
        Europe/Berlin
      who: >-
        Took on half of plot 14 this year, and has not gardened before. Can come only at weekends.
        Wants to grow enough tomatoes for sauce.
      behaviour: Explain one step at a time, and prefer methods that need little watering.
      notes:
        - Plot 14 has heavy clay soil, and is in shade until about 11:00.
        - Does not want to use slug pellets, because of the hedgehogs.
      in_community: A first-year grower on clay soil, who asks mostly about tomatoes and compost.
      behaviour_in_community: Avoid gardening jargon, and give sizes in centimetres.
      in_chats:
        help: Asks careful questions, and reports back on what worked.
        seed-swap: Is looking for tomatoes that ripen early.
  sample-rowan: {id: 204, is_moderator: true, activity: 3}
  sample-hazel: {id: 205, activity: 4}
  sample-basil: {id: 206, activity: 9}
  sample-fern: {id: 207, activity: 8}
  sample-clover: {id: 208, activity: 7}
  sample-sorrel: {id: 209, activity: 6}
  sample-juniper: {id: 210, activity: 5}
  sample-tansy: {id: 211, activity: 5}
  sample-yarrow: {id: 212, activity: 4}
  sample-shiso: {id: 213, activity: 4}
  sample-mizuna: {id: 214, activity: 3}
  sample-borage: {id: 215, activity: 3}
  sample-chive: {id: 216, activity: 2}
  sample-fennel: {id: 217, activity: 2}
  sample-lovage: {id: 218, activity: 1}
  sample-sprout: {id: 219, standing: waiting}
  sample-seedling: {id: 220, standing: waiting}
  sample-acorn: {id: 221, standing: waiting}
  sample-bindweed: {id: 222, blocked_by: sample-moderator}
  sample-spammer: {id: 223, standing: blocked}

vetted_answers:
  - by: sample-moderator
    chat: help
    hours_ago: 1150
    question: Can I put up a greenhouse on my plot?
    answer: Yes, up to 2 by 3 metres, with plastic panes. Tell the committee before you build it.
  - by: sample-rowan
    chat: help
    hours_ago: 620
    question: Where can I park?
    answer: On the gravel by the main gate. You may drive up to your plot to unload, on dry days.
  - by: sample-moderator
    chat: seed-swap
    hours_ago: 310
    question: Can I bring seedlings to the seed swap?
    answer: Yes, from March to May. Leave cabbages and their relatives at home, because of clubroot.
  - by: sample-admin
    chat: general
    hours_ago: 95
    question: I lost my gate key. How do I get another?
    answer: Ask any committee member. A new key costs $5.
  - by: sample-rowan
    chat: moderators
    hours_ago: 400
    question: What do we do about somebody who advertises?
    answer: Remove the post and warn them once. The second time, block them.

tasks:
  - by: sample-moderator
    chat: general
    cron: 0 9 * * 1
    is_task: true
    text: "Sum up last week's questions in #help, in five lines."
  - by: sample-moderator
    chat: seed-swap
    cron: 0 8 25 * *
    text: The seed swap is on the first Saturday of next month. Label your packets!
  - by: sample-fern
    chat: help
    in_hours: 52
    text: Ask whether the wood chips have been delivered.
  - by: sample-rowan
    chat: moderators
    cron: 0 18 * * 0
    text: Go through the open questions.
  - by: sample-admin
    chat: committee
    in_hours: 200
    is_task: true
    text: Draft the agenda from what we have discussed here this month.
  - by: sample-member
    chat: direct
    cron: 0 8 * * 6
    text: Turn the compost, and check the tomatoes for side shoots.
