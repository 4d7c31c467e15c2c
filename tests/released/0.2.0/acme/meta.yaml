alias: acme
uid: 8e8cba8cdee5e9dd
