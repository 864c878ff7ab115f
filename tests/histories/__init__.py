"""Random histories in one running bot, and a judge of the privacy promise.

Each message, reply, note, skill, reminder, display name and time zone has a marker of its own. The
judge knows where each was made, and shares no code with the bot. It reads every model request, all
that the bot sends, and at the end the home's files and Honcho. A seed fixes what the people do, but
not how the histories interleave.

    marks     the markers, and the rule for where each may be shown
    judge     applies those rules, and collects faults and counts
    model     the scripted model
    history   three accounts, and the record of what they have said and removed
    steps     what the people do
    outages   what they do while a turn waits for the model
    town      the bot, its platform and its restarts
    running   chooses the steps, and runs many histories at once
"""
