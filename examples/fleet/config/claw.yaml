database: env:DATABASE_URL
audit: {key: "env:AUDIT_KEY"}
rate_limit: 50
approvals: {console: "https://localhost/console/"}
# oidc:
#   issuer: https://login.example.com
#   client_id: claw
#   client_secret: env:OIDC_SECRET
#   roles: {approver: [sre], auditor: [security]}
