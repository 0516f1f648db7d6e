// Command wget is as much of wget as a health check needs: it fetches its last argument, and exits with 0
// if the answer is 200.
package main

import (
	"log"
	"net/http"
	"os"
)

func main() {
	response, err := http.Get(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal(err)
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Fatal(response.Status)
	}
}
