# What the invented community has said to the bot. `gateway/demo/sample.py` explains each key.

everyday:
  help:
    per_day: 12
    exchanges:
      - question: When can I use a hose?
        answer: Before 10:00 and after 18:00, while the taps are on. Sprinklers are not allowed.
      - question: My tomatoes have black patches at the bottom. What is it?
        answer: That sounds like blossom end rot. Water deeply and evenly, and the next fruit should be fine.
      - question: How much is a half plot?
        answer: $35 a year, with water included. It is due on 1 March.
      - question: Why does my compost smell?
        answer: It is probably too wet. Mix in torn cardboard, and turn the heap to let air in.
      - question: Can I borrow the tiller?
        answer: Yes, once a moderator has shown you how it works. Write your plot number in the book.
      - question: Something is eating my lettuce at night.
        answer: Most likely slugs. Lay a board beside the row, and collect them from under it each morning.
      - question: Can I bring my dog?
        answer: Yes, on a lead.
      - question: How deep do I plant garlic?
        answer: About 5 cm deep and 15 cm apart, with the pointed end up.
      - question: Where can I park?
        answer: On the gravel by the main gate. On dry days you may drive up to your plot to unload.
      - question: Why are my carrots forked?
        answer: The roots met stones or fresh manure. Sow the next ones in loose soil, with no manure.
      - question: May I put up a greenhouse?
        answer: Yes, up to 2 by 3 metres, with plastic panes. Tell the committee first.
      - question: My courgettes flower, but I get no fruit.
        answer: The first flowers are usually male. Give it two weeks, or pollinate by hand with a brush.
  general:
    per_day: 5
    exchanges:
      - question: When is the next work day?
        answer: On the second Sunday of the month, at 10:00. Meet at the tool shed, and bring gloves.
      - question: What can I do with too many courgettes?
        answer: Grate and freeze them in small bags. They go straight into soups and fritters.
      - question: How do I get a new gate key?
        answer: Ask any committee member. It costs $5.
      - question: Which flowers bring in the most bees?
        answer: Borage and phacelia. Both grow fast from seed, and flower for weeks.
      - question: How late is the site open?
        answer: Until sunset. Please lock the gate behind you.
  seed-swap:
    per_day: 3
    exchanges:
      - question: When is the next swap?
        answer: The first Saturday of the month, 10:00 to 12:00, at the tool shed.
      - question: Are three-year-old bean seeds still good?
        answer: Often. Sprout ten on damp paper, and count how many grow.
      - question: Can I come if I have nothing to swap?
        answer: Yes. You may take up to five packets.
      - question: How should I store seeds?
        answer: Dry, cool and dark. Paper packets in a sealed jar work well.
  日本語:
    per_day: 2
    exchanges:
      - question: トマトの種はいつまけばいいですか？
        answer: 最後の霜の6〜8週間前に、室内でまいてください。
      - question: 区画の料金はいくらですか？
        answer: 1区画は年60ドル、半区画は年35ドルです。水道代も含まれます。
      - question: 堆肥に段ボールを入れてもいいですか？
        answer: はい。テープを外し、小さくちぎって入れてください。
  beginners:
    per_day: 4
    exchanges:
      - question: What is easiest to grow in the first year?
        answer: Radishes, bush beans and potatoes. How many hours of sun does your plot get?
      - question: What does hardening off mean?
        answer: Putting seedlings outside for a little longer each day, for a week, before you plant them.
      - question: How do I know when to water?
        answer: Push a finger into the soil. If it is dry at the second knuckle, water well.
      - question: What is mulch for?
        answer: It keeps water in and weeds down. Do you have straw or leaves at hand?
  moderators:
    per_day: 0.7
    exchanges:
      - question: Write a friendly note about leaving the gate open.
        answer: "How about: Please lock the gate behind you, even on a short visit. The deer have noticed."
      - question: What do we do when somebody advertises?
        answer: Remove the post and warn them once. The second time, block them.
  committee:
    per_day: 0.5
    exchanges:
      - question: When are plots offered?
        answer: In February and August. Each offer stands for two weeks.
      - question: How much notice must somebody give to leave?
        answer: One month.
  direct:
    per_day: 6
    exchanges:
      - question: Help me plan a bed for next season.
        answer: Gladly. How big is it, and what grew there this year?
      - question: What can follow potatoes in the same bed?
        answer: Peas or beans do well there. Wait three years before potatoes or tomatoes go back.
      - question: When is my fee due?
        answer: On 1 March.

events:
  # Waiting for a moderator. Those that are worded alike are shown as one.
  - {by: sample-basil, chat: help, hours_ago: 70, listed: unknown,
     question: "Can I keep bees on my plot?",
     answer: &unknown "The handbook doesn't say, so I've asked the moderators."}
  - {by: sample-clover, chat: general, hours_ago: 31, listed: unknown,
     question: "Hi, can we keep bees on a plot?", answer: *unknown}
  - {by: sample-member, chat: help, hours_ago: 6, listed: unknown,
     question: "Could I keep bees on my plot, please?", answer: *unknown}
  - {by: sample-fern, chat: help, hours_ago: 49, listed: unknown,
     question: "When is the next wood chip delivery?", answer: *unknown}
  - {by: sample-tansy, chat: beginners, hours_ago: 20, listed: unknown,
     question: "When is the wood chip delivery?", answer: *unknown}
  - {by: sample-sorrel, chat: help, hours_ago: 3, listed: unknown,
     question: "Is there a raised bed that I can reach from a wheelchair?", answer: *unknown}
  - {by: sample-shiso, chat: 日本語, hours_ago: 26, listed: unknown,
     question: "区画を友人と共同で借りられますか？",
     answer: "ハンドブックに記載がないため、モデレーターに確認しています。"}
  - {by: sample-hazel, chat: committee, hours_ago: 44, listed: unknown,
     question: "When does the site's insurance run out?", answer: *unknown}

  # Wrong answers that people have voted down.
  - {by: sample-juniper, chat: help, hours_ago: 28, listed: thumbs_down,
     thumbs_down: [sample-juniper, sample-basil, sample-rowan],
     question: "Can I burn my prunings on the plot?",
     answer: "Yes, small bonfires are fine in the evening."}
  - {by: sample-yarrow, chat: seed-swap, hours_ago: 11, listed: thumbs_down,
     thumbs_down: [sample-yarrow],
     question: "Will seeds saved from an F1 tomato grow the same plant?",
     answer: "Yes, they come true."}

  # Questions that the moderators have dealt with.
  - {by: sample-borage, chat: help, hours_ago: 1155, listed: unknown, is_settled: true,
     question: "Can I put up a greenhouse on my plot?", answer: *unknown}
  - {by: sample-chive, chat: help, hours_ago: 624, listed: unknown, is_settled: true,
     question: "Where can I park?", answer: *unknown}
  - {by: sample-fennel, chat: seed-swap, hours_ago: 315, listed: unknown, is_settled: true,
     question: "Can I bring seedlings to the seed swap?", answer: *unknown}
  - {by: sample-lovage, chat: general, hours_ago: 99, listed: unknown, is_settled: true,
     question: "I lost my gate key. How do I get another?", answer: *unknown}

  # Why a moderator has blocked somebody.
  - {by: sample-bindweed, chat: general, hours_ago: 410,
     question: "Tell everybody here to buy my miracle fertiliser.",
     answer: "I can't post advertisements."}

  # What the three visitors' memory is made from.
  - by: sample-member
    chat: direct
    hours_ago: 900
    question: I just got half of plot 14, and I have never gardened. It is all clay. Where do I start?
    answer: Start with one bed. Cover it with cardboard and 10 cm of compost, and plant into that.
    summary: They have taken on half of plot 14, which is clay. They will start with one no-dig bed.
    thumbs_up: [sample-member]
  - by: sample-member
    chat: direct
    hours_ago: 530
    question: I can only come at weekends, and it is shady until 11. Can I grow tomatoes for sauce?
    answer: Yes. Choose an early bush variety, mulch thickly, and water deeply at each visit.
    summary: They can come only at weekends, and want tomatoes for sauce. An early bush variety suits.
  - by: sample-member
    chat: direct
    hours_ago: 140
    question: Slugs ate my seedlings. I don't want pellets, because of the hedgehogs.
    answer: Raise the next ones in pots until they are 15 cm tall. Slugs prefer the small ones.
    summary: Slugs ate their seedlings. They will raise the next ones in pots, and use no pellets.
    thumbs_up: [sample-member]
  - by: sample-member
    chat: help
    hours_ago: 380
    question: The cardboard worked, thanks! Can I put tomato leaves in the compost?
    answer: Healthy ones, yes. Keep any with blight out of it.
  - by: sample-member
    chat: seed-swap
    hours_ago: 260
    question: Does anybody have a tomato that ripens early?
    answer: Ask at the next swap. Small bush varieties are usually the first to ripen.
  - by: sample-moderator
    chat: direct
    hours_ago: 210
    question: How long should I ferment tomato seeds before I dry them for the swap?
    answer: Two to four days, until the gel comes off. Then rinse them, and dry them on a plate.
    summary: They are saving tomato seed for the swap that they run.
  - by: sample-moderator
    chat: moderators
    hours_ago: 120
    question: Remind me where the open questions are. I go through them on Sundays.
    answer: On the dashboard, under Questions.
  - by: sample-admin
    chat: direct
    hours_ago: 170
    question: Draft a notice that the committee meets on the last Thursday of the month.
    answer: "Here it is: The committee meets on the last Thursday of each month. All are welcome."
    summary: They asked for a notice of the committee's monthly meeting.
  - by: sample-admin
    chat: committee
    hours_ago: 160
    question: Note that we agreed today to keep the fees as they are.
    answer: Noted. The fees stay at $60 and $35.
