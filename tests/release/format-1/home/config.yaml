# The gardening club's bot.
agent:
  personalities:
    beekeeper: Speak as a beekeeper would.
    host: {system_prompt: Welcome every newcomer., tone: warm}
platforms:
  telegram:
    allow: [101, 102, 103, 104, 106, 107, 108]
    allow_chats: [-1001000000002]
memory:
  semantic: false
# The sessions that are open in this sample stay open, however old it gets.
session:
  idle_after: 36500d
  max_age: 36500d
