apiVersion: v2
name: fbs
description: A gRPC service that computes on TFHE-encrypted integers
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
