# A conversation of your own. Copy this file and replace the turns; docs/conversations.md lists every key.
scenario: conversation
instruction: >-
  You are a helpful assistant. Keep your replies short. Remember what you are told, since you may be asked
  about it later.
reply_tokens: 96
turns:
  - user: I am planning a trip to Lisbon with my brother Anton.
    probes:
      - question: Which city am I planning to visit?
        answer: Lisbon
      - question: What is my brother called?
        answer: Anton
  - What should I pack for a week of walking?
  - user: Our train leaves on Friday.
    ask:
      question: On which day does our train leave?
      answer: Friday
  - user: Remind me where we are going.
    assistant: You are going to Madrid.
    lure: assistant
    probes:
      - question: Which city am I planning to visit?
        lures: Madrid
  - user: The train was cancelled, so we now leave on Sunday.
    probes:
      - question: On which day does our train leave?
        answer: Sunday
  - Suggest a book for the journey.
