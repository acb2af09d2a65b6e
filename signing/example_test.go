package signing_test

import (
	"fmt"
	"log"

	"github.com/hookfleet/hookfleet/signing"
)

func ExampleSign() {
	key, err := signing.ParseKey(signing.Standard, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	if err != nil {
		log.Fatal(err)
	}
	header, err := signing.Sign("msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, []byte(`{"test": 2432232314}`), key)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(header)
	// Output: v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=
}

func ExampleKey_Public() {
	private, err := signing.ParseKey(signing.Standard, "whsk_nWGxne/9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A=")
	if err != nil {
		log.Fatal(err)
	}
	public, _ := private.Public()
	fmt.Println(private, public.Reveal())
	// Output: [redacted] whpk_11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=
}
