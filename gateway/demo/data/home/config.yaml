# The demo's settings. `rapport demo` adds a free port for the dashboard.
communities:
  Sample Garden Club: ["discord:100"]

platforms:
  discord:
    allow_roles: ["300"]
    allow_chats: ["105"]

agent:
  personalities:
    gardener:
      description: A patient neighbour on the next plot
      system_prompt: Answer as an experienced neighbour would, leaning on the fence.
      tone: warm and unhurried
      style: one practical step first, and then the reason for it
    clerk: Answer like the club's secretary. Give the rule, the date and the amount, and no more.

display:
  personality: gardener

limits:
  monthly_budget: 50
  daily_budget: 5

memory:
  semantic: false  # it would download a model
