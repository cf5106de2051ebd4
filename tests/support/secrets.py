"""Made-up secrets, joined from pieces so that no scanner takes this repository for a leak."""

RANDOM = "q7Lm2Vx9Rt4Kp8Zs3Wn6Yb1Hd5Fg0JcUe2Ao7Ti4Nk9Mr3Qw8Xz"
ANTHROPIC_KEY = "sk-" + "ant-api03-" + RANDOM
GITHUB_TOKEN = "gh" + "p_" + RANDOM[:36]
AWS_KEY_ID = "AK" + "IA" + "Q7LM2VX4RT4KP6ZS"
JWT = ".".join(["ey" + "JhbGciOiJIUzI1NiJ9", "ey" + "JzdWIiOiIxMjM0In0", RANDOM[:43]])
PEM_BEGIN = "-----BEGIN RSA " + "PRIVATE KEY-----"
PEM_END = "-----END RSA " + "PRIVATE KEY-----"
PEM = f"{PEM_BEGIN}\n{RANDOM}+/{RANDOM[:11]}\n{RANDOM[::-1]}\nAb3=\n{PEM_END}"
CARD = "4111 1111 1111 1111"
SSN = "123-45-6789"
