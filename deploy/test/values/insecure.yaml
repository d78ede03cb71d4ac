# Behind a service mesh that does TLS and authentication.
tls: {enabled: false}
tokens: {enabled: false}
extraArgs: [--insecure]
networkPolicy: {enabled: false}
store: {volume: {existingClaim: mine}}
loadtest: {enabled: true}
