image: redis
queues: [placed, paid]
