# Every Rapport setting, with its default. Copy the ones that you want to change to config.yaml in
# the bot's home, ~/.rapport. API keys and tokens go in .env in the same folder.
#
# Write a duration as 0.5s, 30m, 1h, 90d, 2w, 3mo, 1y or 90 days.
# `none` turns an optional setting off.
# A line that starts with `#:` is an example. To use it, remove the `#:` and the space after it.

agent:
  # Added to the system prompt when no personality is selected.
  system_prompt: ""
  # Your own choices for /personality, besides the built-in ones.
  personalities:
    #: reviewer: Read what you are shown as a careful reviewer would.
    #: host:
    #:   description: Shown in the list that /personality prints.
    #:   system_prompt: You welcome newcomers to a gardening club.
    #:   tone: warm
    #:   style: short paragraphs
  # The folder that holds your AGENTS.md. `none` means the home.
  context_dir: none
  # The most model calls for one reply.
  max_steps: 25
  # Send longer answers as a file. With `none`, they are split into messages.
  file_after_characters: none

display:
  # The bot-wide personality. An admin can set it with /personality NAME.
  personality: none
  # Let people choose a personality for their direct chat.
  personal_choice: true
  # The default language of the bot's fixed messages: en, ja or zh. People's own languages come
  # first. `auto` means English in chats, and your locale on the command line.
  language: auto

# Servers, workspaces and Telegram groups that share the memory of their open chats. You choose
# the name. An admin can set this with /community on.
communities:
  #: garden: ["discord:SERVER_ID", "slack:WORKSPACE_ID", "telegram:-1001234567890"]

model:
  # anthropic, bedrock, vertex or foundry. For any other server, keep anthropic and set base_url.
  provider: anthropic
  # Answers people.
  name: claude-sonnet-5-6
  # Writes summaries and descriptions of people.
  utility: claude-haiku-5-5
  # Takes over when a model is down or declines. It must be from the same provider.
  fallback: none
  # An Anthropic-compatible server, such as http://127.0.0.1:8080. A key is then optional.
  base_url: none
  # How hard the model thinks: default, low, medium, high, xhigh or max.
  effort: default
  # The most output from one model call, including thinking.
  max_tokens: 16000
  # How long the provider caches a prompt: 1h or 5m. 1h is cheaper if people often pause.
  cache_lifetime: 1h
  # US dollars for a million tokens, for models whose price Rapport does not know.
  prices:
    #: my-local-model: {input: 0, output: 0}
    #: my-hosted-model: {input: 3, output: 15, cache_read: 0.3}

# A platform is on when its token is set. Nobody is let in until you allow them, here or in chat.
platforms:
  telegram:
    # Who may talk to the bot: user ids, or `everyone`.
    allow: []
    # User ids. If there is no admin, the console shows a code. Send it to the bot to become one.
    admins: []
    # Groups whose members may all talk to the bot in that group.
    allow_chats: []
    # Give a group's own moderators the bot's moderator role there.
    moderators: false
    # Each chat's mode. `mention` answers when addressed, and `all` may answer anything. `listen`
    # is like `mention`, but also remembers the other messages.
    chats:
      #: "-1001234567890": listen
    # Your own Bot API server.
    api_url: none
  discord:
    allow: []
    admins: []
    allow_chats: []
    # Role ids whose holders may talk to the bot.
    allow_roles: []
    moderators: false
    # Answer a mention in a new thread.
    threads: true
    chats:
      #: "1100000000000000001": all
    # Public channels that share one memory, under a name that you choose.
    places:
      #: lobby: [1100000000000000001, 1100000000000000002]
    api_url: none
  slack:
    allow: []
    admins: []
    allow_chats: []
    # Workspace ids whose members, guests included, may all talk to the bot.
    allow_workspaces: []
    moderators: false
    chats:
      #: C0123456789: listen
    places:
      #: lobby: [C0123456789, C0123456790]
    api_url: none

session:
  # A conversation's session ends after this much silence, and is then summarised.
  idle_after: 30m
  # A session also ends at this age.
  max_age: 1d
  # Summarise older messages when the prompt passes this size.
  compress_at_tokens: 60000

memory:
  # The most memory that is added to one message.
  recall_tokens: 2100
  # The most text from documents and vetted answers that is added to one message.
  knowledge_tokens: 1700
  # Search by meaning as well as by words. This needs the `semantic` extra.
  semantic: true
  semantic_model: Xenova/all-MiniLM-L6-v2
  # Delete messages older than this, such as 90 days. An ambiguous value, such as 90 or 3m,
  # deletes nothing.
  retention: none

# The optional Honcho memory server is on when HONCHO_API_KEY or `url` is set.
honcho:
  # Your own server, such as http://127.0.0.1:8000.
  url: none
  workspace: rapport
  # The most that Honcho adds to one message.
  context_tokens: 1100
  # How long a reply waits for Honcho.
  recall_deadline: 0.5s
  # Whether Honcho studies people and the bot (observeMe), and their views of each other.
  observation:
    user: {observeMe: true, observeOthers: true}
    ai: {observeMe: true, observeOthers: true}
  # Honcho's slow reasoning about a person, which runs in the background.
  dialectic:
    # Passes, from 1 to 3.
    depth: 1
    # The effort for each pass: minimal, low, medium, high or max.
    levels: [low]
    # Turns between two runs. 0 turns it off.
    every_turns: 10
    # The most calls in a day.
    daily_cap: 200

tools:
  reminders: true
  # Anthropic runs these three tools, and charges for them.
  web_search: false
  web_fetch: false
  code_execution: false

# MCP servers, under names that you choose. ${NAME} is read from the environment or .env.
mcp:
  #: calendar:
  #:   command: calendar-mcp
  #:   args: [--read-only]
  #:   env:
  #:     CALENDAR_TOKEN: ${CALENDAR_TOKEN}
  #:   # Who may use its tools: `admins`, `everyone`, or accounts such as [telegram:101].
  #:   allow: admins
  #:   # Ask before each call: `true`, or the names of the tools.
  #:   confirm: false
  #:   timeout: 60s
  #: wiki:
  #:   url: https://wiki.example.org/mcp
  #:   headers:
  #:     Authorization: Bearer ${WIKI_TOKEN}

# With the `voice` extra, voice messages are transcribed on this machine.
voice:
  model: openai/whisper-base
  max_length: 5m

redis:
  # Such as redis://:${REDIS_PASSWORD}@127.0.0.1:6379/0. With `none`, Rapport runs its own server.
  url: none

database:
  # Such as postgresql://rapport:${DATABASE_PASSWORD}@127.0.0.1/rapport, which needs the
  # `postgres` extra. With `none`, Rapport uses SQLite.
  url: none

limits:
  # For each person.
  messages_per_minute: 20
  # US dollars in a UTC day, for each person and for the whole bot. `none` means no limit.
  daily_spend_per_person: 2
  daily_budget: 50
  # US dollars in a calendar month (UTC), for the whole bot. Admins are warned at 80%.
  monthly_budget: none
  # The most replies that each process writes at once.
  concurrent_turns: 256
  reminders_per_person: 25

# Serves /healthz, /readyz and /metrics. `port: none` turns them off.
health:
  host: 127.0.0.1
  port: 8642

# The web pages for moderators and members. /dashboard and `rapport dashboard` give a link.
dashboard:
  host: 127.0.0.1
  # `none` turns the dashboard off. Restart after changing the host or port.
  port: 8643
  # Your reverse proxy's address, such as https://rapport.example.org. Without one, links open
  # only on the bot's own machine.
  url: none

log:
  # debug, info, warning or error.
  level: info
  # text or json. `auto` means text on a terminal and JSON elsewhere.
  format: auto
