# Values for replicas that share a bucket and NATS, both of which you provide.
replicas: 3
cores: 4
store:
  url: s3://my-bucket/fbs
  region: us-east-1
  credentialsSecret: fbs-store
queue:
  url: nats://nats:4222
  # 3 on a NATS cluster.
  replicas: 1
