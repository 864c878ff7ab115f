# Every setting of Rapport, at its default. Copy what you want to change to config.yaml in the
# home (~/.rapport). Every key is optional, and so is the file. Keys and tokens go in .env beside it.
#
# Durations are written 0.5s, 30m, 1h, 90d, 2w, 3mo or 1y, or in words, such as 90 days.
# `none` turns an optional setting off.
# A line that starts with `#:` is an example: remove those two characters and the space to use it.

agent:
  # The overlay on SOUL.md when no personality is selected.
  system_prompt: ""
  # Overlays to choose with /personality, beside the built-in ones. Each is a text or a mapping.
  personalities:
    #: reviewer: Read what you are shown as a careful reviewer would.
    #: host:
    #:   description: Shown in the list that /personality prints.
    #:   system_prompt: You welcome newcomers to a gardening club.
    #:   tone: warm
    #:   style: short paragraphs
  # The folder with the project's rules, such as AGENTS.md. `none` is the home.
  context_dir: none
  # Model calls in one turn.
  max_steps: 25
  # A longer answer is sent as a file. With none, it is split into messages.
  file_after_characters: none

display:
  # The bot-wide personality. An admin's /personality NAME writes it.
  personality: none
  # People may choose a personality for their own direct chat.
  personal_choice: true
  # The language of the bot's own messages (en, ja or zh) for whole groups, and for people who have
  # chosen none and whose app's language it lacks. auto means English there. `rapport` itself uses
  # this language too, or with auto the locale's.
  language: auto

# Servers, workspaces and Telegram groups whose open chats share their memory, by a name of your
# choosing. An admin's /community on writes this.
communities:
  #: garden: ["discord:SERVER_ID", "slack:WORKSPACE_ID", "telegram:-1001234567890"]

model:
  # anthropic, which is also for any server with its Messages API; or bedrock, vertex or foundry.
  provider: anthropic
  name: claude-sonnet-5-6
  # Writes summaries and representations.
  utility: claude-haiku-5-5
  # Another model of the same provider, which takes over on an outage or a refusal.
  fallback: none
  # An Anthropic-compatible server, such as http://127.0.0.1:8080 for llama.cpp. It needs no key.
  base_url: none
  # default, low, medium, high, xhigh or max.
  effort: default
  # The longest answer to one model call, thinking included.
  max_tokens: 16000
  # How long a prompt stays in the provider's cache: 1h or 5m. An hour costs more to write, and
  # less when people pause between messages.
  cache_lifetime: 1h
  # US dollars for a million tokens, for a model whose price Rapport does not know.
  prices:
    #: my-local-model: {input: 0, output: 0}
    #: my-hosted-model: {input: 3, output: 15, cache_read: 0.3}

# A platform is on when its token is set. Nobody is let in until you say so, here or from chat.
platforms:
  telegram:
    # User ids, or `everyone`.
    allow: []
    # User ids. With no admin at all, the console shows a code that makes its sender the first.
    admins: []
    # Groups whose members may all talk to the bot, there only.
    allow_chats: []
    # A group's own moderators get the `here` commands for it.
    moderators: false
    # By chat id: `mention` answers when addressed, `all` answers everything, and `listen` answers
    # when addressed and also remembers the rest.
    chats:
      #: "-1001234567890": listen
    # A Bot API server of your own.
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
  # Silence after which a session is closed and reflected on.
  idle_after: 30m
  # A chat that never rests is closed at this age.
  max_age: 1d
  # Older turns are summarised once a session's prompt passes this size.
  compress_at_tokens: 60000

memory:
  # The most that local recall adds to one message.
  recall_tokens: 2100
  # The most that documents and vetted answers add to one message, unasked.
  knowledge_tokens: 1700
  # Search by meaning as well as by words. It has effect only with the `semantic` extra.
  semantic: true
  semantic_model: Xenova/all-MiniLM-L6-v2
  # Delete messages older than this, such as 90 days or 3 months. A bare number or 3m is
  # ambiguous here: it deletes nothing, and the admins are told.
  retention: none

# Honcho is on when HONCHO_API_KEY or `url` is set.
honcho:
  # A Honcho of your own, such as http://127.0.0.1:8000.
  url: none
  workspace: rapport
  # The most that Honcho's context adds to one message.
  context_tokens: 1100
  # How long a reply waits for that context.
  recall_deadline: 0.5s
  # Whether Honcho models a peer (observeMe), and the peer's view of the others (observeOthers).
  observation:
    user: {observeMe: true, observeOthers: true}
    ai: {observeMe: true, observeOthers: true}
  # Honcho's slow reasoning, done in the background for the turns that follow.
  dialectic:
    # Passes, from 1 to 3.
    depth: 1
    # One for each pass: minimal, low, medium, high or max.
    levels: [low]
    # Turns between two runs. 0 is never.
    every_turns: 10
    # Calls in a day.
    daily_cap: 200

tools:
  reminders: true
  # These three run at Anthropic, which bills for them.
  web_search: false
  web_fetch: false
  code_execution: false

# MCP servers, by a name that you choose. ${NAME} in args, env, url and headers is filled in from
# the environment or .env.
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

# Voice messages are transcribed on this machine, with the `voice` extra.
voice:
  model: openai/whisper-base
  max_length: 5m

redis:
  # Such as redis://:${REDIS_PASSWORD}@127.0.0.1:6379/0. With `none`, Rapport runs its own server.
  url: none

database:
  # Such as postgresql://rapport:${DATABASE_PASSWORD}@127.0.0.1/rapport, with the `postgres`
  # extra. With `none`, the archive is SQLite in the home.
  url: none

limits:
  # For each person.
  messages_per_minute: 20
  # US dollars in a UTC day, for each person and for the whole bot. `none` lifts either.
  daily_spend_per_person: 2
  daily_budget: 50
  # US dollars in a calendar month (UTC), for the whole bot. Admins are warned at 80%.
  monthly_budget: none
  # Turns at once, in each process.
  concurrent_turns: 256
  reminders_per_person: 25

# /healthz, /readyz and /metrics. `port: none` turns them off.
health:
  host: 127.0.0.1
  port: 8642

# The web pages for moderators and members. /dashboard and `rapport dashboard` give a link.
dashboard:
  host: 127.0.0.1
  # `none` turns the dashboard off. A new host or port takes a restart.
  port: 8643
  # The address of a reverse proxy in front of it, such as https://rapport.example.org. Without
  # one, a link opens only on the bot's own machine.
  url: none

log:
  # debug, info, warning or error.
  level: info
  # text or json; `auto` is text on a terminal and JSON elsewhere.
  format: auto
