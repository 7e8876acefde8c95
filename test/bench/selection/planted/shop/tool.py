import sys

GREETING = "hello"


def main(name):
    text = GREETING + " " + name
    print(text)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
