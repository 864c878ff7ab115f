"""The invented people and groups of the samples, by their numbers in the fake platforms."""

ADMIN = 1
MIRA = 101  # notes, a skill, summaries, files, a personality, and a linked Slack account
TOBIN = 102  # offered two skills, and the turn in flight is his
NOOR = 103  # recurring reminders, and what came from Hermes
PIA = 104  # took an exchange back
INES = 105  # let in by /allow, and her session is compressed
WREN = 106  # erased herself while Honcho was down and a message of hers waited
BLOCKED = 107
OPTED_OUT = 108
STRANGER = 109  # waits to be let in

GARDEN = 1  # listens along, is locked, and has a personality
KITCHEN = 2  # waits for the model
