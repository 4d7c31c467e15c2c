alias: acme
uid: b31803050879ce45
