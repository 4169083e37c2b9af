from stubs import each, facts, say, texts
from textmemory import HashEmbedder, TextMemory, mask_secrets
from textmemory.text.secrets import MASK, has_secret, masked


@each(f"""
    my password is swordfish
    The wifi password for the office is: blue-Horse
    I changed my password to tulips
    My PIN is 4821
    my pin 4821
    the login for my bank is helen52 / Tulips#99
    OPENAI_API_KEY=abcdef
    I use {"sk-" + "a1B2" * 6}
    {"ghp_" + "a1B2" * 9}
    My card is 4111 1111 1111 1111
    My SSN is 078-05-1120
    My passport number is X1234567
    The door code is 7731
    my national ID is 48211907
    my customer number is 4111 1111 1111 1111
    postgres://ana:tulips@db/shop
    Mi contraseña es girasol
""")
def test_secrets(quick, text):
    assert has_secret(text)
    assert MASK in masked(text) and text[-4:] not in masked(text).removesuffix("@db/shop")
    quick.observe([say(text)])
    assert facts(quick) == []


@each("""
    I forgot my password again
    My password is too short
    My phone number is +49 151 2345 6789
    My passport expires in 2031
    The key to my success is sleep
    I collect enamel pins
    I was born on 1990-04-12
    I use sk-learn daily
    my order ID 48211 never arrived
    ticket id: 7731-AB is still open
    My customer ID is 0048 and the booking ID is X1234567
    tracking number GB12ABCD12345678
""")
def test_what_only_resembles_a_secret(text):
    assert not has_secret(text)


def test_a_secret_is_masked_in_the_block(quick):
    quick.observe([say(f"we run postgres 16 at postgres://app:hunter2@db/app with the key sk-{'a1B2' * 6}")])
    block = quick.context("which postgres version are we on")
    assert "postgres 16" in block and "hunter2" not in block and "a1B2" not in block


def test_a_long_run_of_secrets_is_masked_as_one(quick):
    record = quick.remember("Tea").model_copy(update={"text": f"Open ?{'token=a1b2c3d4&' * 65_000}pin=123 456... now"})
    assert texts(mask_secrets([record])) == [f"Open ?token={MASK}... now"]


def test_mask_secrets_keeps_them_out_of_the_store():
    with TextMemory(embedder=HashEmbedder(), before_store=mask_secrets) as memory:
        memory.observe([say("What is your PIN?", role="assistant"), say("4821"), say("my password is hunter2")])
        assert texts(memory.list()) == ["What is your PIN?", MASK, f"my password is {MASK}"]
